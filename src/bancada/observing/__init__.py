"""Sees what a user's function does while it runs."""
