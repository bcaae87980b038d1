PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := QT_QPA_PLATFORM=offscreen $(BIN)/pytest -q -n auto --maxprocesses 4

.PHONY: run test test-long lint bench docs

run: .venv/.run
	$(BIN)/cogwire edit animals --or-run

test: lint
	$(PYTEST) -m "not long"

# The installed package, and the larger checks on public corpora.
test-long: .venv/.dev
	$(PYTEST) -m long

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY="scheduler patterns"` runs some of them.
bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

docs: .venv/.run
	$(BIN)/cogwire blocks --markdown > docs/blocks.md

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e ".[$*]"
	touch $@ .venv/.run
