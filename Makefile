PYTHON ?= python3
TESTS ?= not thorough
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test test-thorough test-unit test-integration test-commands test-scheduler test-cluster \
	test-tools lint reference setup wheel images control-plane names-model s3-server token-readers llama-server benchmarks

demo: setup
	$(BIN)/corpusmill run demo --output out/demo

# Two at a time, so that one has the cores while another waits. With three, idle Airflows and Rays would take half.
LANES := $(MAKE) --jobs 2 --keep-going --output-sync test-commands test-cluster test-scheduler
SCHEDULED := $(foreach name,backfill browser outcomes scheduler,tests/integration/test_$(name).py)

test: test-unit
	+$(LANES)

test-thorough: test-tools
	+$(LANES) TESTS=thorough

test-unit: test-tools
	$(BIN)/pytest --numprocesses 2 tests/unit tests/compat

test-integration: test-commands test-scheduler

test-commands: test-tools
	$(BIN)/pytest -m '$(TESTS)' tests/accuracy tests/integration $(addprefix --ignore=,$(SCHEDULED))

test-scheduler: test-tools
	$(BIN)/pytest -m '$(TESTS)' $(SCHEDULED)

# These tests have no network, so the tokenizer is fetched first.
test-cluster: test-tools
	$(BIN)/python images/bake_models.py '{tokenize: true}'
	tests/cluster/isolate $(BIN)/pytest -m '$(TESTS)' tests/cluster

# Tests start thousands of processes, each of which would compile the package if Python is told to write no bytecode.
test-tools: setup
	@tests/install
	@$(BIN)/python -m compileall -q provider plugins tests/support tests/cluster/support

control-plane: .tools/kubernetes

.tools/kubernetes: | $(UV)
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge \
		kubernetes-server=1.34 kubernetes-client=1.34 etcd

names-model: .tools/spacy

.tools/spacy: | $(UV)
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge --no-deps \
		spacy-model-en_core_web_sm=3.8.0

s3-server: .tools/seaweedfs

.tools/seaweedfs: | $(UV)
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge seaweedfs=4

llama-server: .tools/llama

.tools/llama: | $(UV)
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --override-channels --channel conda-forge 'llama.cpp=9222=cpu*'

token-readers: .tools/readers

# Without their dependencies: PyTorch is large, and datatrove's tokenizers is not ours.
.tools/readers: | setup
	$(UV) pip install --quiet --no-config --python $(BIN)/python --no-deps --target $@ \
		megatron-core==0.16.1 datatrove==0.10.1 loguru humanize

benchmarks: setup
	@$(BIN)/python -m compileall -q provider plugins
	$(BIN)/python -m benchmarks $(SECTIONS)

images: $(UV)
	images/build
	images/check

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: setup
	$(BIN)/python docs/write_reference.py

wheel: $(UV)
	$(UV) build --wheel

setup: .venv/.ready

.venv/.ready: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --python $(PYTHON)
	$(BIN)/python -m corpusmill.text.warm_up
	$(BIN)/python -m corpusmill.media.warm_up
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet "uv>=0.13,<0.14"
