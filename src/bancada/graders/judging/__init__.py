"""What `judge`, `faithful` and pairwise comparison share: what a model is shown, asking it, and reading its reply."""
