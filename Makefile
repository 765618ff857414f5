# Every target sets up what it needs in .venv, at the versions in constraints.txt.

PYTHON ?= python3
MODEL ?= local/ibm-granite/granite-4.0-350m

BIN := .venv/bin
PIP := $(BIN)/python -m pip
INSTALL := $(PIP) install --quiet --constraint constraints.txt
PROVIDER := $(firstword $(subst /, ,$(MODEL)))
EXTRA := $(if $(filter local,$(PROVIDER)),local,$(if $(filter anthropic bedrock,$(PROVIDER)),anthropic,openai))
# The last releases before the SDKs moved to httpx2. Users still run them, so the tests do too.
OLDER_SDKS := anthropic==0.125.0 openai==1.109.1 httpx==0.29.0

.PHONY: demo test lint docs bench llama versions
.PRECIOUS: .venv/installed-%

demo: .venv/installed-$(EXTRA)
	BANCADA_MODEL='$(MODEL)' PROMPT='$(PROMPT)' $(BIN)/bancada run examples/support

test: .venv/installed-dev .venv/installed-frameworks
	@$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python -m tests.docs.command_reference > docs/commands.md

bench: .venv/installed-dev
	$(BIN)/python benchmarks/peers.py $(ARGS)

# These two need micromamba. `make test` uses the servers that the first installs, and skips their tests without it.
llama: .venv/installed-dev
	.ci/install-llama

versions: .venv/installed-dev
	.ci/lowest-and-newest

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Bancada needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed-dev: pyproject.toml requirements-dev.txt constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[anthropic,openai,local,ray]' --requirement requirements-dev.txt
	$(PIP) install --quiet --upgrade --target .venv/older-sdks $(OLDER_SDKS)
	@touch $@ .venv/installed-local .venv/installed-anthropic .venv/installed-openai

.venv/installed-frameworks: .ci/frameworks.txt pyproject.toml | .venv/installed-dev
	.ci/install-frameworks
	@touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Bancada with its $* extra into .venv (once)."
	$(INSTALL) --editable '.[$*]'
	@touch $@
