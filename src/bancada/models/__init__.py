"""Calls models, with one reader and writer for each wire format."""
