PYTHON ?= python3
BIN := .venv/bin
# Packages are installed uncompiled, so without a bytecode cache every process would compile torch afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-deployment lint

demo: .venv/train
	$(BIN)/inscope train examples/shop.csv -o build/demo
	$(BIN)/inscope predict build/demo --input examples/messages.txt

test: .venv/dev
	$(BIN)/pytest

# Installs the wheel for serving only, outside the checkout, by the Dockerfile's steps, and tests that install.
test-deployment: .venv/dev
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT \
	&& $(BIN)/python -m venv --without-pip "$$scratch/env" \
	&& $(BIN)/pip wheel --quiet --no-deps --wheel-dir "$$scratch" . \
	&& $(BIN)/pip --python "$$scratch/env/bin/python" install --quiet --no-deps -r requirements-serve.txt "$$scratch"/*.whl \
	&& INSCOPE_SERVING_ENV="$$scratch/env" $(BIN)/pytest tests/test_deployment.py

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/train: EXTRAS := train
.venv/dev: EXTRAS := train,serve,bench,entities,llm,parquet,ray,dev
.venv/train .venv/dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@
