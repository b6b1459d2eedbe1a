PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test test-unit lint setup wheel

demo: setup
	$(BIN)/corpusmill run demo --output out/demo

test: setup
	$(BIN)/pytest

test-unit: setup
	$(BIN)/pytest tests/unit

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(UV)
	$(UV) build --wheel

setup: .venv/.ready

.venv/.ready: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --python $(PYTHON)
	$(BIN)/python -m corpusmill.text.warm_up
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet "uv>=0.13,<0.14"
