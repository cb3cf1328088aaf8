"""The suites of `envpair benchmark`. Each is a function that yields rows."""
