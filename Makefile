PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CXX_SOURCES := $(shell find csrc -name '*.cpp' -o -name '*.h')
INSTALL := $(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=build/python

.PHONY: demo test test-neon lint format bench models clean

demo: $(VENV)/.built
	$(BIN)/sketchtex demo

test: $(VENV)/.dev
	$(BIN)/cmake -S . -B build/tests -G Ninja -DCMAKE_MAKE_PROGRAM=$(abspath $(BIN)/ninja) \
		-DSKETCHTEX_TESTS=ON -DSKETCHTEX_WERROR=ON --log-level=WARNING
	$(BIN)/cmake --build build/tests
	$(BIN)/ctest --test-dir build/tests --output-on-failure
	$(BIN)/pytest

# Needs Debian's g++-aarch64-linux-gnu and qemu-user.
test-neon: $(VENV)/.tools
	$(BIN)/cmake -S . -B build/neon -G Ninja -DCMAKE_MAKE_PROGRAM=$(abspath $(BIN)/ninja) \
		-DSKETCHTEX_TESTS=ON -DSKETCHTEX_WERROR=ON --log-level=WARNING \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static
	$(BIN)/cmake --build build/neon
	qemu-aarch64 -cpu max build/neon/kernels_test neondot

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CXX_SOURCES)

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	@$(BIN)/clang-format -i $(CXX_SOURCES)

bench: $(VENV)/.dev
	$(BIN)/python -m bench

# Rebuilds the shipped models; docs/training.md says what DATA must hold.
DATA ?= ../shared/data
models: $(VENV)/.dev
	$(BIN)/sketchtex-train ship $(DATA) -o sketchtex_rt/model/shipped $(SHIP_OPTIONS)

clean:
	rm -rf build sketchtex-demo $(VENV)/.built

$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip scikit-build-core pybind11 cmake ninja
	touch $@

$(VENV)/.built: $(VENV)/.tools pyproject.toml CMakeLists.txt $(CXX_SOURCES)
	PATH="$(abspath $(BIN)):$$PATH" $(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.tools pyproject.toml CMakeLists.txt $(CXX_SOURCES)
	PATH="$(abspath $(BIN)):$$PATH" $(INSTALL) -Ccmake.define.SKETCHTEX_WERROR=ON --editable '.[dev]'
	touch $@ $(VENV)/.built
