# Every target sets up what it needs in .venv.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
BUILD := build/editable
TOOLS := .venv/.build-tools
CPP_FILES = $(shell find $(wildcard csrc tests examples benchmarks) -name '*.[ch]pp' -o -name '*.[ch]')

export PATH := $(BIN):$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Lets checkouts in different folders share ccache's results.
export CCACHE_BASEDIR := $(CURDIR)

# Compiles what changed, and installs the package in editable mode with the extras named.
install = $(BIN)/python -m pip install --quiet --no-build-isolation --editable '.$(1)'
comma := ,

.PHONY: build demo test bench lint format clean
.NOTPARALLEL:

build: $(TOOLS)
	$(call install,$(if $(EXTRAS),[$(EXTRAS)]))

demo: $(TOOLS)
	$(call install,[demo])
	$(BIN)/python examples/demo.py $(if $(IMAGE),"$(IMAGE)")

test: $(TOOLS)
	$(call install,[test])
	$(BIN)/python -m pytest $(ARGS)

bench: $(TOOLS)
	$(call install,[bench$(comma)peers])
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(TOOLS)
	$(call install,[lint])
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/mypy
	$(BIN)/cmake --build $(BUILD) --target stridewise_check_symbols
	find csrc -name '*.cpp' | xargs -n 1 -P $$(nproc) $(BIN)/clang-tidy --quiet -p $(BUILD)

format: $(TOOLS)
	$(call install,[lint])
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CPP_FILES)

clean:
	rm -rf build

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(TOOLS): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet 'scikit-build-core>=0.11' 'pybind11>=3.0' cmake ninja
	touch $@
