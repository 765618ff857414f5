"""One file for each use: run, approve, regrade, check, calibrate, compare, try and watch."""
