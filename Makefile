PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: demo test test-all lint bench face face-frontal clean

demo: $(VENV)/.product
	$(BIN)/stumpc demo

test: $(VENV)/.test
	$(PYTEST) -m "not slow" $(TESTS)

test-all: $(VENV)/.test
	$(PYTEST) $(TESTS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.test
	$(BIN)/python -m benchmarks.scan

# Needs the public data sets, in the folder that STUMPC_DATA names.
face: $(VENV)/.test
	$(BIN)/python -m benchmarks.face.recipe stumpc/bundled/face.json.gz

face-frontal: $(VENV)/.test
	$(BIN)/python -m benchmarks.face.frontal.recipe stumpc/bundled/face-frontal.json.gz

clean:
	rm -rf $(VENV) demo

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: $(VENV)/.product
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

$(VENV)/.lint: $(VENV)/.test
	$(BIN)/pip install --quiet --editable '.[lint]'
	touch $@
