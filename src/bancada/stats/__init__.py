"""Intervals and exact tests on plain numbers."""
