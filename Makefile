PYTHON ?= python3
RELEASE_PYTHONS ?= python3.11 python3.13
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs release-check

demo: $(VENV)/.installed
	$(BIN)/pdefit demo

test: lint
	$(BIN)/pytest -n 2

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[docs]"
	$(BIN)/mkdocs build

release-check: $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	PATH="$$PATH:$(abspath $(BIN))" scripts/check_release.sh $(RELEASE_PYTHONS)

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	$(BIN)/python -m compileall -q src
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@
