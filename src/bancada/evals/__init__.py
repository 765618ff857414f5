"""Evals: defining them, finding their files, and taking them through the engine."""
