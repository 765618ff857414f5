"""Reads amounts, fields, tool calls and wrapped answers out of an output."""
