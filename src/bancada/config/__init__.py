"""An eval's settings: what they are, loading them from Python or YAML, and checking them against the cases."""
