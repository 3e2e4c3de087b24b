PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: bench docs publish test test-full lint links browser clean

bench: $(VENV)/.base
	$(BIN)/dialogym bench coffee-mixed negotiation-cold --seeds 2 \
	  --method counts most-frequent bayes threshold kmedoids-greedy

docs: $(VENV)/.docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "The manual is at build/site/index.html. To search it, run $(BIN)/mkdocs serve"

publish: $(VENV)/.test
	$(BIN)/python -m dialogym.benchmarks.published

test: lint browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-full: test $(VENV)/.test-full
	$(BIN)/pytest -m slow

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --package dialogym
	PYTHONPATH=.links $(BIN)/lint-imports --no-cache

# Editors and type checkers cannot follow pyproject.toml's package map, so they get a tree of links.
links:
	rm -rf .links && mkdir -p .links/dialogym
	for part in core/*.py* envs agents transfer benchmarks cli; do ln -s "../../$$part" .links/dialogym; done

# The report and the room are tested in Chromium. Only root can install it unasked.
browser:
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
	  || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } \
	  || echo "No Chromium on PATH: the browser tests will be skipped."

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.docs $(VENV)/.test $(VENV)/.test-full: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$(subst $(VENV)/.,,$@)]"
	touch $@ $(VENV)/.base

clean:
	rm -rf $(VENV) build *.egg-info
