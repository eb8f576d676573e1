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
	$(BIN)/mypy

bench: .venv/everything
	$(BIN)/python benchmarks/everything.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/everything: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,hw,train,view]'
	touch $@ .venv/runtime
