# Each target installs what it needs, through tools/setup.
BUILD ?= build
PLAIT_HOME ?= $(HOME)/.cache/plait
export PLAIT_HOME
export PLAIT_BUILD_DIR := $(abspath $(BUILD))
export PYTHONPATH := $(PLAIT_BUILD_DIR)/python
export PYTHONDONTWRITEBYTECODE := 1

PYTHON := $(PLAIT_HOME)/venv/bin/python
PEERS := $(PLAIT_HOME)/peers/bin/python
# A processor that lacks one of these runs the next best in its place.
ISAS := $(if $(filter x86_64,$(shell uname -m)),avx512 avx2 portable,portable)
# The zoo takes minutes to export, so it is kept for as long as its script stays the same.
export PLAIT_ZOO := $(PLAIT_HOME)/zoo-$(firstword $(shell cksum bench/zoo.py))
export PLAIT_REAL_MODELS := $(PLAIT_HOME)/real
SOURCES = $(shell git ls-files -co --exclude-standard '*.h' '*.c' '*.cpp')
EVERYTHING := -DPLAIT_BUILD_EXAMPLES=ON -DPLAIT_BUILD_TESTS=ON -DPLAIT_BUILD_BENCHMARKS=ON \
  -DPLAIT_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON)
JOBS := $(shell nproc)

.PHONY: suite-devices suite-project
.PHONY: demo build test test-all test-sanitizers test-arm lint format reference real-models bench clean

demo:
	tools/setup build
	cmake -S . -B $(BUILD) -G Ninja -DPLAIT_BUILD_EXAMPLES=ON
	cmake --build $(BUILD) --target plait_demo
	$(BUILD)/examples/plait_demo examples/digits

build:
	tools/setup build test
	cmake -S . -B $(BUILD) -G Ninja $(EVERYTHING)
	cmake --build $(BUILD)

test: build $(PLAIT_ZOO)
	tools/setup peers
	$(MAKE) -j$(JOBS) --output-sync suite-devices $(ISAS:%=suite-isa-%) suite-project

# Each mostly uses one core, so they run side by side, the longest first.
suite-devices:
	PLAIT_REQUIRED_DEVICE=opencl $(PEERS) -m pytest -q tests/devices
suite-isa-%:
	PLAIT_ISA=$* $(BUILD)/tests/plait_tests --gtest_brief=1
	PLAIT_ISA=$* $(PEERS) -m pytest -q tests/python
suite-project:
	$(PYTHON) -m pytest -q tests/project

test-all: test test-sanitizers test-arm $(PLAIT_ZOO) real-models
	set -e; for isa in $(ISAS); do PLAIT_ISA=$$isa $(PEERS) -m pytest -q tests/slow/test_zoo.py; done
	PLAIT_TEST_AS_GPU=1 $(PEERS) -m pytest -q tests/devices -k "primitives or zoo_models"
	$(PEERS) -m pytest -q tests/slow --ignore tests/slow/test_zoo.py

# $(call cpp_tests,folder,cmake options,runner): the C++ tests in a build of their own.
cpp_tests = cmake -S . -B $(1) -G Ninja -DPLAIT_BUILD_TESTS=ON -DPLAIT_BUILD_COMMAND=OFF $(2) && \
  cmake --build $(1) && $(3) $(1)/tests/plait_tests --gtest_brief=1

SANITIZED = -DPLAIT_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(PYTHON) \
  -DCMAKE_CXX_FLAGS_RELEASE='-O1 -g1 -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all'
SANITIZED_TESTS = strips dlpack_forms arrow sparse ragged labels files safetensors gguf mapped_files \
  integer_kernels quantized_tensors quantized_models

# Python itself is not sanitized, so it needs the run time loaded first, and it leaks at exit.
test-sanitizers:
	tools/setup build test peers
	$(call cpp_tests,$(BUILD)-asan,$(SANITIZED))
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH=$(PLAIT_BUILD_DIR)-asan/python \
	  $(PEERS) -m pytest -q $(SANITIZED_TESTS:%=tests/python/test_%.py) \
	  $(addprefix tests/python/test_tensor.py::,test_memory_is_shared_both_ways test_torch_both_ways)

ARM = $(PLAIT_HOME)/arm
EMULATOR = qemu-aarch64 -L $(ARM)/aarch64-conda-linux-gnu/sysroot \
  -E LD_LIBRARY_PATH=$$(dirname $$($(ARM)/bin/aarch64-conda-linux-gnu-g++ -print-libgcc-file-name))

test-arm:
	tools/setup build test arm
	$(call cpp_tests,$(BUILD)-arm,--toolchain cmake/aarch64.cmake -DPLAIT_WITH_FILES=OFF,$(EMULATOR))

GCC_HEADERS = --gcc-install-dir=$(dir $(shell $(CXX) -print-libgcc-file-name))
STANDARD = $(PLAIT_BUILD_DIR)/lint/standard

# clang-tidy needs a command for each file, which a build in batches does not have. It would spend a
# third of its time on the standard headers, so those are parsed once.
lint: build
	cmake -S . -B $(BUILD)/lint -G Ninja $(EVERYTHING) -DCMAKE_UNITY_BUILD=OFF
	clang-format-22 --dry-run --Werror $(SOURCES)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	grep -hoE '^#include <[a-z_]+>' $(SOURCES) | sort -u >$(STANDARD).h
	clang++-22 $(GCC_HEADERS) -std=c++23 -O2 -DNDEBUG -fPIC -fpch-instantiate-templates \
	  -x c++-header $(STANDARD).h -o $(STANDARD).pch
	printf '%s\n' $(filter %.cpp,$(SOURCES)) | xargs -P $(JOBS) -n 1 clang-tidy-22 -p $(BUILD)/lint --quiet \
	  $(addprefix --extra-arg=,$(GCC_HEADERS) -include-pch $(STANDARD).pch -Xclang -fno-validate-pch)

format:
	tools/setup test
	clang-format-22 -i $(SOURCES)
	$(PYTHON) -m ruff format

reference: build
	cd tools && $(PYTHON) -m reference

$(PLAIT_ZOO):
	tools/setup peers
	$(PEERS) bench/zoo.py $@.part
	mv $@.part $@

real-models:
	tools/setup test peers models
	$(PEERS) bench/real_models.py $(PLAIT_REAL_MODELS)

# Pass race.py's options in RACE, such as RACE='--models resnet18 --threads 1'.
RACE ?= --engines plait onnxruntime openvino
bench: build $(PLAIT_ZOO)
	tools/setup peers
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PEERS) bench/race.py $(PLAIT_ZOO) $(RACE)

clean:
	rm -rf $(BUILD) $(BUILD)-asan $(BUILD)-arm
