"""Finds and masks personal data and secrets, in text and in records."""
