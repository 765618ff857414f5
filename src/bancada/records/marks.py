"""Marks on the fields of records, for masking. A text field with no mark is taken to hold users' words."""

from typing import Annotated

SAFE = "safe"
CASE_ID = "case id"
CATEGORY = "category"

# Made by Bancada or a provider, never from a case: a run's id, a hash, a date, a code.
Safe = Annotated[str, SAFE]
# Users' text that also tells things apart, so two that differ must still differ once they are masked.
CaseId = Annotated[str, CASE_ID]
Category = Annotated[str, CATEGORY]
