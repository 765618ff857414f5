"""Reads case files. Each format can also rewrite its own rows, for `curation`."""
