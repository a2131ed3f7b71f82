# Every target installs what it is missing: Debian's packages, then Python's into .venv,
# and the libraries that jagged is tested and timed against into .venv-peers.

PYTHON ?= python3
FUZZ_SECONDS ?= 60
VENV := .venv/bin
PEERS := .venv-peers/bin
INTEGRATION := test/python/integration
LLVM := /usr/lib/llvm-22/bin
CXX_SOURCES = $(shell find docs include lib python test tools -name '*.cpp' -o -name '*.h' -o -name '*.c')
# The compiler spends its time inside MLIR and LLVM, so -O1 costs it nothing and builds sooner.
CONFIGURE = cmake -S . -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=clang-22 \
  -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" \
  -DPython_EXECUTABLE="$$PWD/$(VENV)/python"

.PHONY: build demo test test-large test-programs test-planted-faults test-sanitized fuzz
.PHONY: lint format docs bench wheel gpu-kit packages clean

build: build/build.ninja
	cmake --build build

demo: build
	$(VENV)/python tools/demo/demo.py $(if $(value TEXT),"$$DEMO_TEXT")
# Through the environment, a file name stays text whatever characters it holds.
demo: export override DEMO_TEXT := $(value TEXT)
unexport TEXT

# The other libraries take minutes to download, so that runs beside the build.
test: | packages
	$(MAKE) --jobs=2 build .venv-peers/installed
	ctest --test-dir build --parallel $$(nproc) --verbose --no-tests=error

# Results of more than 2^31 cells, which need 10 GB, and then more inputs and types for the guards.
GUARDED := $(addprefix test/python/test_,guard_pages.py corrupt_input.py out_of_memory.py)
test-large: build
	for target in "" cuda-sim; do \
	  JAGGED_TARGET=$$target $(VENV)/python -m pytest -m large && \
	  JAGGED_TARGET=$$target JAGGED_TEST_ROUNDS=2 $(VENV)/python -m pytest $(GUARDED) || exit; \
	done

# Random programs against a reference. PROGRAM_ARGS=--help lists the other options.
COUNT ?= 1000
SEED ?= 0
test-programs: build
	PYTHONPATH=test/python $(VENV)/python -m generator --reduce --count $(COUNT) --seed $(SEED) \
	  $(PROGRAM_ARGS)

test-planted-faults: build
	PYTHONPATH=test/python $(VENV)/python -m generator.plant

test-sanitized: build/address/build.ninja build/thread/build.ninja
	cmake --build build/thread --target jagged-thread-tests
	ctest --test-dir build/thread --verbose --no-tests=error --tests-regex '^threads$$'
	cmake --build build/address
	ctest --test-dir build/address --parallel $$(nproc) --verbose --exclude-regex integration

fuzz: build/address/build.ninja
	cmake --build build/address --target jagged-fuzz jagged-opt
	$(VENV)/python test/fuzz/run.py build/address $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# LLVM's headers poison the memory of its arenas, but its libraries are not instrumented and would
# never lift that. The tests ask for more memory than there is, and expect a refusal. A finding
# aborts, since a test that expects an error would accept its exit code.
test-sanitized fuzz: export ASAN_OPTIONS = \
  allow_user_poisoning=0 allocator_may_return_null=1 abort_on_error=1
test-sanitized fuzz: export LSAN_OPTIONS = \
  suppressions="$(CURDIR)/test/leaks.supp" print_suppressions=0
test-sanitized fuzz: export UBSAN_OPTIONS = print_stacktrace=1 abort_on_error=1

lint: build/lint/build.ninja
	$(LLVM)/clang-format --dry-run --Werror $(CXX_SOURCES)
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/python tools/layers.py .
	cmake --build build/lint --target jagged-headers
	$(VENV)/mypy
	$(LLVM)/run-clang-tidy -clang-tidy-binary $(LLVM)/clang-tidy -config-file .clang-tidy -quiet \
	  -p build/lint '(Jagged|jagged-|_native)[^/]*\.dir/Unity/'

format: .venv/installed
	$(LLVM)/clang-format -i $(CXX_SOURCES)
	$(VENV)/ruff check --fix-only --quiet
	$(VENV)/ruff format

docs: build .venv-peers/installed
	$(VENV)/python tools/reference.py
	PYTHONPATH=build/python $(PEERS)/python tools/reference.py --torch

bench: build .venv-peers/installed-bench
	PYTHONPATH=build/python $(PEERS)/python tools/bench $(BENCH_ARGS)

# auditwheel finds the oldest Linux that the wheel loads on, and puts that in its name.
WHEEL_DIR := dist
wheel: .venv/installed
	rm -rf build/untagged
	CC=clang-22 CXX=clang++-22 $(PYTHON) -m pip wheel --no-deps --wheel-dir build/untagged .
	PATH="$$PWD/$(VENV):$$PATH" auditwheel repair --wheel-dir $(WHEEL_DIR) build/untagged/*.whl

# All that a GPU host with no network needs. Debian 12 has no Python 3.12, so unless PYTHON names
# the host's version, it comes from conda-forge.
KIT := dist/gpu-kit
CONDA_PYTHON := $(if $(filter file,$(origin PYTHON)),build/python3.12/bin/python)
KIT_PYTHON := $(or $(CONDA_PYTHON),$(PYTHON))
KIT_DOWNLOAD := $(KIT_PYTHON) -m pip download --quiet --dest $(KIT)/wheels -c requirements-dev.txt
gpu-kit: $(CONDA_PYTHON) .venv/installed
	rm -rf build/kit-wheel
	$(MAKE) wheel PYTHON=$(KIT_PYTHON) WHEEL_DIR=build/kit-wheel
	rm -rf $(KIT)
	mkdir -p $(KIT)/wheels
	cp build/kit-wheel/*.whl $(KIT)/wheels
	$(KIT_DOWNLOAD) pytest
	$(KIT_DOWNLOAD) --no-deps ml_dtypes
	tar -c --exclude=__pycache__ pyproject.toml docs/reference/ops.md test/python tools/gpu \
	  | tar -x -C $(KIT)
	du -sh $(KIT)

build/python3.12/bin/python:
	@command -v micromamba >/dev/null || \
	  { echo "Install micromamba, or name a Python: make gpu-kit PYTHON=python3.12" >&2; exit 1; }
	micromamba create --quiet --yes --prefix "$$PWD/build/python3.12" -c conda-forge python=3.12 pip

clean:
	rm -rf build dist

packages:
	@tools/install-packages.sh

.venv/installed: requirements-dev.txt | packages
	$(PYTHON) -m venv .venv
	$(VENV)/pip install --quiet -r $<
	$(VENV)/python -c 'import pathlib, site; \
	  pathlib.Path(site.getsitepackages()[0], "jagged.pth").write_text("../../../../build/python")'
	touch $@

.venv-peers/installed: $(INTEGRATION)/requirements.txt $(INTEGRATION)/requirements-torchrec.txt | packages
	$(PYTHON) -m venv .venv-peers
	$(PEERS)/pip install --quiet --no-compile -r $<
	$(PEERS)/pip install --quiet --no-compile --no-deps -r $(word 2,$^)
	touch $@

.venv-peers/installed-bench: tools/bench/requirements.txt .venv-peers/installed
	$(PEERS)/pip install --quiet -r $< -c $(INTEGRATION)/requirements.txt
	touch $@

build/build.ninja: .venv/installed
	$(CONFIGURE) -B build

build/address/build.ninja build/thread/build.ninja: build/%/build.ninja: .venv/installed
	tools/install-packages.sh libclang-rt-22-dev
	$(CONFIGURE) -B build/$* -DJAGGED_SANITIZE=$*

# clang-tidy spends its time in MLIR's headers, so it reads the sources of a library as one.
build/lint/build.ninja: .venv/installed
	$(CONFIGURE) -B build/lint -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DCMAKE_UNITY_BUILD=ON \
	  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
