"""Turns a promptfoo config into an eval file and a case file, by the meanings of promptfoo 0.121."""
