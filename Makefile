# Every target sets up what it needs in .venv, and check-floors in build/floors.

PYTHON ?= python3
CLANG ?= $(notdir $(firstword $(shell command -v clang-16 || command -v clang) clang))
PROBLEMS ?= 1500
FUZZ_SECONDS ?= 600
FLOOR_PYTHON ?= python3.10
BIN := $(CURDIR)/.venv/bin
BUILD := build/editable
TOOLS := .venv/.build-tools
FLOOR_BIN := $(CURDIR)/build/floors/venv/bin
BUILD_TOOLS := 'scikit-build-core>=0.11' 'pybind11>=3.0,<3.2' cmake ninja
CPP_FILES = $(shell find $(wildcard csrc tests examples benchmarks) -name '*.[ch]pp' -o -name '*.[ch]')

export PATH := $(BIN):$(PATH)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Lets checkouts in different folders share ccache's results.
export CCACHE_BASEDIR := $(CURDIR)

# Compiles what changed, and installs the package in editable mode with the extras named.
install = $(BIN)/python -m pip install --quiet --no-build-isolation --editable '.$(1)'
comma := ,

.PHONY: build demo test bench lint format wheel check-wheel check-floors sanitize fuzz check-all check-platforms clean
.NOTPARALLEL:

build: $(TOOLS)
	$(call install,$(if $(EXTRAS),[$(EXTRAS)]))

demo: $(TOOLS)
	$(call install,[demo])
	$(BIN)/python examples/demo.py $(if $(IMAGE),"$(IMAGE)")

test: $(TOOLS)
	$(call install,[test])
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

bench: $(TOOLS)
	$(call install,[bench$(comma)peers])
	$(BIN)/python -m pip install --quiet --no-deps openvino  # Without its telemetry.
	$(BIN)/python -m benchmarks --chart build/benchmarks.png $(ARGS)

lint: $(TOOLS)
	$(call install,[lint])
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/mypy
	$(BIN)/python tools/check_includes.py
	$(BIN)/cmake --build $(BUILD) --target stridewise_check_symbols
	{ find $(BUILD) -name 'unity_*.cxx'; find csrc -name '*.cpp' -not -path '*/bindings/*'; } \
	  | xargs -n 1 -P $$(nproc) $(BIN)/clang-tidy --quiet -p $(BUILD)

format: $(TOOLS)
	$(call install,[lint])
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CPP_FILES)

wheel: $(TOOLS)
	$(BIN)/python -m pip wheel --quiet --no-build-isolation --no-deps --wheel-dir dist .

check-wheel: wheel
	$(BIN)/python -m pytest -n auto -m 'wheel and not slow'

# The function tests and the fallback to PyTorch's kernels, on the oldest Python and packages that pyproject.toml allows.
# PyTorch takes about 5 GB.
check-floors: export PATH := $(FLOOR_BIN):$(PATH)
check-floors:
	$(FLOOR_PYTHON) tools/floors.py > /dev/null
	test -x $(FLOOR_BIN)/python || $(FLOOR_PYTHON) -m venv build/floors/venv
	$(FLOOR_BIN)/python tools/floors.py > build/floors/requirements.txt
	$(FLOOR_BIN)/python -m pip install --quiet $(BUILD_TOOLS)
	$(FLOOR_BIN)/python -m pip install --quiet --no-build-isolation --config-settings build-dir=build/floors-cmake \
	  --requirement build/floors/requirements.txt '.[test]'
	$(FLOOR_BIN)/python -m pytest tests/functions tests/frameworks/test_torch_older.py $(ARGS)

# The Clang trees of tests/native.
build/address build/thread: $(TOOLS) FORCE
	CC=$(CLANG) CXX=$(subst clang,clang++,$(CLANG)) $(BIN)/cmake -S tests/native -B $@ -G Ninja -DSANITIZER=$(@F)
	$(BIN)/cmake --build $@ --parallel $$(nproc)

sanitize: build/address
	mkdir -p $</blobs $</descriptors $</plans
	STRIDEWISE_POISON_SCRATCH=1 $</random_problems $(PROBLEMS) 0 $<
	$</c_program > /dev/null
	$</one_line_calls > /dev/null

fuzz: sanitize
	cd build/address && for target in blobs descriptors plans; do \
	  ./fuzz_$$target -max_total_time=$(FUZZ_SECONDS) -len_control=0 -timeout=60 -rss_limit_mb=4096 $$target || exit; \
	done

# All that is too long for CI: about an hour.
check-all: lint test check-wheel check-floors fuzz build/thread
	TSAN_OPTIONS=halt_on_error=1 build/thread/random_problems 300
	TSAN_OPTIONS=allocator_may_return_null=1 CXXFLAGS=-fsanitize=thread $(BIN)/python -m pytest tests/base/test_native.py
	$(BIN)/python -m pytest -m slow
	STRIDEWISE_TEST_EFFORT=5 $(BIN)/python -m pytest -n auto tests/convolution tests/pooling tests/resampling

# Other systems and CPUs, or those in PLATFORMS: about half an hour.
check-platforms: build
	$(BIN)/python -m pip install --quiet 'ziglang==0.17.*'
	tests/platforms/check.sh $(PLATFORMS)

clean:
	rm -rf build dist

FORCE:

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(TOOLS): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(BUILD_TOOLS)
	touch $@
