PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo demo-hstack test test-quick lint bench clean
.DELETE_ON_ERROR:

demo: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/prospicio stack sample_data/oof.csv -o build/fit.json
	$(BIN)/prospicio weights build/fit.json -o build/weights.csv
	$(BIN)/prospicio spread build/fit.json sample_data/test.parquet

# The first run downloads CmdStan and compiles the model.
demo-hstack: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/prospicio hstack sample_data/oof.csv --covariates sample_data/policies.csv \
		--discrete area --continuous age --continuous mileage -o build/hstack.json
	$(BIN)/prospicio weights build/hstack.json --at sample_data/new_policies.csv

test: $(VENV)/.with-test
	$(BIN)/prospicio setup
	$(BIN)/pytest -q -n auto --maxprocesses 4

# About a minute, with no compiler, Slurm or browser.
test-quick: $(VENV)/.with-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not (stan or slurm or slow)"

lint: $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY picks benchmarks by name, as in: make bench ONLY="stack loo"
bench: $(VENV)/.with-bench
	$(BIN)/pip install --quiet --no-deps bayesblend==0.0.8  # Only its Stan files are read.
	$(BIN)/python benchmarks/run.py $(ONLY)

clean:
	rm -rf build $(VENV)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e .
	@touch $@

$(VENV)/.with-%: $(VENV)/.installed
	$(BIN)/pip install --quiet -e ".[$*]"
	@touch $@
