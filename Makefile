PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CXX_SOURCES := $(shell find csrc examples bench -regex '.*\.\(c\|cpp\|h\|cu\|cuh\)')
INSTALL := $(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=build/python
CONFIGURE := $(BIN)/cmake -S . -G Ninja -DCMAKE_MAKE_PROGRAM=$(abspath $(BIN)/ninja) \
	-DSKETCHTEX_TESTS=ON -DSKETCHTEX_WERROR=ON --log-level=WARNING
ONNXRUNTIME ?= build/onnxruntime
WITH_ONNXRUNTIME := -Donnxruntime_ROOT=$(abspath $(ONNXRUNTIME))
SANITISED := -DSKETCHTEX_CUDA=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1 -DSKETCHTEX_SANITIZE=

.PHONY: demo test library sanitise fuzz test-gpu bench-gpu build-gpu test-neon lint format bench models clean

demo: $(VENV)/.built
	$(BIN)/sketchtex demo

test: $(VENV)/.dev library
	$(BIN)/ctest --test-dir build/library --output-on-failure
	$(BIN)/pytest

# Needs the headers of SQLite and OpenSSL. Only sketchtex::core is built unless ONNX Runtime's C++
# package is installed, or lies in $(ONNXRUNTIME).
library: $(VENV)/.tools
	$(CONFIGURE) -B build/library $(WITH_ONNXRUNTIME)
	$(BIN)/cmake --build build/library

# The C++ tests, and the CUDA kernels on their emulator, under the sanitisers.
sanitise: $(VENV)/.tools
	$(CONFIGURE) -B build/asan $(WITH_ONNXRUNTIME) $(SANITISED)address,undefined -DSKETCHTEX_EMULATOR=ON
	$(CONFIGURE) -B build/tsan $(WITH_ONNXRUNTIME) $(SANITISED)thread
	for build in build/asan build/tsan; do \
		$(BIN)/cmake --build $$build && $(BIN)/ctest --test-dir $$build -j2 --output-on-failure || exit; done

# Needs clang and its libFuzzer.
FUZZ_SECONDS ?= 600
fuzz: $(VENV)/.tools
	$(BIN)/cmake -S csrc/fuzz -B build/fuzz -G Ninja -DCMAKE_MAKE_PROGRAM=$(abspath $(BIN)/ninja) \
		-DCMAKE_CXX_COMPILER=clang++ --log-level=WARNING
	$(BIN)/cmake --build build/fuzz
	cd build/fuzz && for fuzzer in segment index; do mkdir -p corpus-$$fuzzer && SKETCHTEX_THREADS=1 \
		./$${fuzzer}_fuzzer corpus-$$fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=256 -len_control=0 \
		-verbosity=0 || exit; done

# Needs no network if $(GPU_PYTHON) has the libraries already: it builds into build/gpu, and installs
# nothing. It fails if there is no GPU.
GPU_PYTHON ?= $(if $(wildcard $(VENV)/.dev),$(BIN)/python,$(PYTHON))
ON_GPU := PYTHONPATH=.:export SKETCHTEX_CACHE=build/gpu/cache $(GPU_PYTHON) -m bench.built build/gpu
test-gpu: build-gpu
	build/gpu/csrc/tests/cuda_test large
	for tool in memcheck racecheck initcheck synccheck; do \
		compute-sanitizer --tool $$tool --error-exitcode 1 build/gpu/csrc/tests/cuda_test sanitised || exit; done
	SKETCHTEX_TEST_DEVICE=cuda $(ON_GPU) pytest tests/test_scan.py tests/test_layer_cosines.py \
		tests/test_gpu.py

bench-gpu: build-gpu
	$(ON_GPU) bench gpu

build-gpu:
	cmake -S . -B build/gpu --log-level=WARNING -DSKETCHTEX_CUDA=ON -DSKETCHTEX_TESTS=ON \
		-DSKETCHTEX_PYTHON=ON -DPython_EXECUTABLE=$$($(GPU_PYTHON) -c 'import sys; print(sys.executable)') \
		-Dpybind11_DIR=$$($(GPU_PYTHON) -m pybind11 --cmakedir)
	cmake --build build/gpu --parallel $$(nproc)

# Needs Debian's g++-aarch64-linux-gnu and qemu-user.
test-neon: $(VENV)/.tools
	$(CONFIGURE) -B build/neon -DSKETCHTEX_CUDA=OFF -DSKETCHTEX_LIBRARY=OFF \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
		-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static
	$(BIN)/cmake --build build/neon --target kernels_test
	qemu-aarch64 -cpu max build/neon/csrc/tests/kernels_test neondot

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
	$(BIN)/python -m bench --write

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
	PATH="$(abspath $(BIN)):$$PATH" $(INSTALL) -Ccmake.define.SKETCHTEX_WERROR=ON \
		-Ccmake.define.SKETCHTEX_EMULATOR=ON --editable '.[dev]'
	touch $@ $(VENV)/.built
