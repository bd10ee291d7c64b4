PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint dev

demo: .venv/.installed
	$(BIN)/driftguard demo

# Split by file, so that the tests of a file share their servers. In their own order, quick ones come last.
test: dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

dev: .venv/.installed-dev

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing driftguard in .venv; the first time takes a few minutes."
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing driftguard and its test tools in .venv; the first time takes a few minutes."
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
