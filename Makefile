# Each target sets up .venv first if it has to. Only Python 3.11 or later is needed.
PYTHON ?= python3
BIN := .venv/bin
CONSTRAINTS := $(wildcard constraints.txt)
PIP_INSTALL := $(BIN)/python -m pip install --quiet $(addprefix --constraint ,$(CONSTRAINTS)) --editable

.PHONY: bench coverage run test lint format schema soak constraints image-check

run: .venv/.run
	$(BIN)/fitwire serve $(ARGS)

test: .venv/.test
	$(BIN)/pytest $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/.test
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

schema: .venv/.run
	$(BIN)/fitwire schema > docs/openapi.json.new
	mv docs/openapi.json.new docs/openapi.json

soak: .venv/.run
	$(BIN)/python benchmarks/soak.py $(ARGS)

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

coverage: .venv/.run
	$(BIN)/python benchmarks/coverage.py $(ARGS)

constraints: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	scripts/pin-dependencies $(ARGS)

image-check:
	scripts/check-image $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(PIP_INSTALL) .
	touch $@

.venv/.bench: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(PIP_INSTALL) ".[bench]"
	touch $@ .venv/.run

.venv/.test: pyproject.toml $(CONSTRAINTS) | $(BIN)/python
	$(PIP_INSTALL) ".[test,dask]"
	touch $@ .venv/.run
