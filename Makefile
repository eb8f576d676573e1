PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint bench

run: .venv/runtime
	$(BIN)/visloco-runtime --backend sim $(ARGS)

test: .venv/everything
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=.ci/path $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

bench: .venv/everything
	$(BIN)/python benchmarks/everything.py $(ARGS)

# Not bin/python: a venv that failed for want of ensurepip has that too.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "visloco needs Python 3.10 to 3.12; name one, as in: make run PYTHON=python3.10")'
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/everything: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,export,gamepad,go2,hw,mujoco,ros,scan,train,view]'
	touch $@ .venv/runtime
