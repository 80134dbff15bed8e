PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench hardware rigs

demo: .venv/.run
	$(BIN)/pawnbridge demo

test: .venv/.dev rigs
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: .venv/.dev .venv/.hardware node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for platform in linux win32 darwin; do $(BIN)/mypy --platform $$platform || exit; done
	$(BIN)/mypy hardware examples
	$(BIN)/lint-imports
	npm run --silent lint

# One at a time, so that none disturbs another's figures. ONLY=NAME picks one.
bench: .venv/.dev rigs
	status=0; for name in $(or $(ONLY),$(basename $(notdir $(wildcard bench/[a-z]*.py)))); do \
		echo "== $$name"; $(BIN)/python -m bench.$$name || status=1; done; exit $$status

hardware: .venv/.hardware
	$(BIN)/python -m hardware.build

# From Debian's and npm's packages. Where they cannot be had, the tests that need them say so and skip.
rigs:
	-tools/get-micropython
	-tools/get-pico
	-$(MAKE) --no-print-directory --silent node_modules

node_modules: package.json
	npm install --silent --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
