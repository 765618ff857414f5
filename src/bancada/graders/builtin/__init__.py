"""One file for each built-in grader, named after it."""
