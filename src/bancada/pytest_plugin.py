"""Collects eval files under `pytest --evals`."""
