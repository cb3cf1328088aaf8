"""What is simulated, and how it is put together."""
