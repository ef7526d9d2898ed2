# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo test verify wheel lint bench clean

demo: .venv/base
	$(BIN)/vibzip demo

# Verilator is fetched first, so that the two workers do not both try.
test: .venv/test
	$(BIN)/python -m vibzip.sim.verilator
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal -m "not slow"

# The builds, netlists, proofs and coverage, which `test` leaves out.
verify: .venv/test
	$(BIN)/python -m vibzip.sim.verilator
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal -m slow
	OMP_NUM_THREADS=1 $(BIN)/python -m vibzip.sim.coverage

# The wheel is installed in a clean place and run there.
wheel: .venv/base
	rm -rf build dist
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	tests/install.sh $(PYTHON) "$$(realpath dist/*.whl)"

# mypy finds a package by its folder's name, so it is shown the checkout under that name.
lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed && ln -sfn ../.. .venv/typed/vibzip && ln -sfn ../../bench .venv/typed/bench
	cd .venv/typed && ../bin/mypy --config-file ../../pyproject.toml -m vibzip -p bench \
		$(foreach part,model constraints hdl sim host,-p vibzip.$(part))

bench: .venv/bench
	$(BIN)/python -m bench.rate_distortion
	$(BIN)/python -m bench.diagnosis
	$(BIN)/python -m bench.recipe
	$(BIN)/python -m bench.ae_dcst -o docs/img
	$(BIN)/python -m bench.cs_codec
	$(BIN)/python -m bench.compressive_sensing
	$(BIN)/python -m bench.gateware
	$(BIN)/python -m bench.stalls
	$(BIN)/python -m bench.host
	$(BIN)/python -m bench.long_run

clean:
	rm -rf .venv build demo dist *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/test: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[test]"
	touch $@ .venv/base

.venv/bench: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[bench]"
	touch $@ .venv/base
