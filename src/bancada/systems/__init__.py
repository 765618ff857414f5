"""The kinds of system that an eval can run, and their versions."""
