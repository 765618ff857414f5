"""The vocabulary. A run tries each case on one version of a system; each try is a trial, and graders grade it.

These records are stored, so their field names are a format: add fields with defaults, and rename none.
"""
