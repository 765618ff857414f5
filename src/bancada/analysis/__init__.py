"""Pure functions from records to a report: rates, comparison, gate and diagnosis."""
