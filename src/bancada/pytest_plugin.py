"""`pytest --evals`: each eval is a test. pytest loads this in every project, so it imports nothing until asked."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("bancada").addoption(
        "--evals", action="store_true", help="Also run the evals in *_eval.py and *_eval.yaml files, one test each."
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("evals"):
        from bancada.pytest_evals import PLUGIN, Evals

        config.addinivalue_line("markers", "eval: a Bancada eval, collected by --evals")
        config.pluginmanager.register(Evals(), PLUGIN)
