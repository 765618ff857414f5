"""Grows a case set: add, import, sample, audit, label, and the inbox."""
