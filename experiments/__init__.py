"""What any agent's experiment needs: run folders, suites and statistics."""
