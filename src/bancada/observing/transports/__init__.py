"""Copies a request and its reply out of each HTTP library, and changes neither. None of them is imported here."""
