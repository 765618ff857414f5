"""Talks to models, and observes the calls that a user's own function makes to them."""
