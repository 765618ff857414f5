"""`bancada cases`: grow and check a set of cases."""

from __future__ import annotations

import click

from bancada.cli import cases_add, cases_audit, cases_import, cases_mask, cases_sample


@click.group("cases", commands=[m.command for m in (cases_add, cases_import, cases_sample, cases_mask, cases_audit)])
def command() -> None:
    """Grow and check the cases. Whatever these commands write is masked first."""
