"""`bancada cases`: grow and check a set of cases."""

from __future__ import annotations

import click

from bancada.cli import cases_add, cases_audit, cases_fill, cases_import, cases_mask, cases_sample

_MODULES = (cases_add, cases_import, cases_sample, cases_fill, cases_mask, cases_audit)


@click.group("cases", commands=[module.command for module in _MODULES])
def command() -> None:
    """Grow and check the cases. Whatever these commands write is masked first."""
