# make policy [RELEASE=1.33] [FEATURE_GATES=DRADeviceTaints=true]
export RELEASE FEATURE_GATES
# The tests start many processes, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: policy test coverage lower-bounds fixtures check lint test-charts conformance bench constraints clean

policy: .venv/runtime
	$(BIN)/rbacgen render -o manifests --release "$$RELEASE" --feature-gates "$$FEATURE_GATES"

test: .venv/test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

coverage: .venv/dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --cov rbacgen --cov-branch --cov-report term:skip-covered

# The tests, with every dependency that users get at the oldest version that pyproject.toml allows.
lower-bounds:
	$(PYTHON) -m venv --clear build/lower-bounds
	$(PYTHON) scripts/lower_bounds.py > build/lower-bounds/constraints.txt
	build/lower-bounds/bin/pip install --quiet --disable-pip-version-check \
		--constraint build/lower-bounds/constraints.txt --editable '.[dev-test]'
	build/lower-bounds/bin/pytest --numprocesses auto --maxprocesses 4

fixtures: .venv/runtime
	$(BIN)/rbacgen check --update

check: .venv/runtime
	$(BIN)/rbacgen check
	$(BIN)/rbacgen lint

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test-charts: .venv/test
	$(BIN)/pytest -m conformance tests/conformance/test_chart*.py

conformance: .venv/spark
	$(BIN)/python -m scripts.binaries >/dev/null
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m conformance tests/conformance

bench: .venv/dev
	$(BIN)/python -m scripts.bench $(BENCH_FLAGS)

# Pins the newest version of every dependency.
constraints:
	rm -rf build/constraints
	$(PYTHON) -m venv build/constraints
	build/constraints/bin/pip install --quiet '.[dev,dev-spark]'
	build/constraints/bin/pip freeze --exclude rbacgen > constraints.txt

clean:
	rm -rf .venv .tools build dist manifests

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/test: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev-test]'
	touch .venv/runtime $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	touch .venv/runtime .venv/test $@

.venv/spark: .venv/dev
	$(PIP) --editable '.[dev-spark]'
	touch $@
