"""Makes trials on a Ray cluster."""
