"""What is kept: runs in SQLite, and the files committed beside an eval."""
