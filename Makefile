# Each target sets up what it needs on Debian 12. docs/development.md describes them.

PYTHON ?= python3
JOBS ?= $(shell nproc)
ARGS =
MODEL = examples/digits
INPUT = $(if $(filter examples/digits,$(MODEL)),examples/digits/sample.npy)

BUILD_PACKAGES = ccache cmake g++ ninja-build python3-dev python3-venv \
                 libfmt-dev libgmock-dev libgtest-dev libhwy-dev libprotozero-dev rapidjson-dev
OPENCV_PACKAGES = libgl1 libglib2.0-0
DRAW_PACKAGES = graphviz
LINT_PACKAGES = clang-format-19 clang-tidy-19

APT = @tools/install_packages.sh
BIN = .venv/bin
ASAN_PACKAGE = build/dev-asan/package
ASAN_TESTS = $(addprefix tests/python/,test_descs.py test_edit_sequences.py test_graph_hostile.py)
CLIENTS = paddleocr27 paddleocr210 paddleocr3
CXX_FILES = $(shell find src python tests -name '*.cc' -o -name '*.h')
EXAMPLE_FILES = $(wildcard examples/c/*.c examples/cpp/*.cc)

.PHONY: run build test test-paddle test-asan record bench bench-core lint format clean \
        build-packages test-tools lint-tools paddle-tools
.NOTPARALLEL:

run: build/dev/build.ninja .venv/build.installed
	cmake --build --preset dev -j $(JOBS) --target _native
	$(BIN)/python -m sampan run $(MODEL) $(INPUT) $(ARGS)

build: .venv/build.installed build/dev/build.ninja
	cmake --build --preset dev -j $(JOBS)

test: build test-tools
	ctest --test-dir build/dev --output-on-failure
	$(BIN)/python -m pytest $(ARGS)

test-paddle: build test-tools paddle-tools $(CLIENTS:%=.venv-%/installed)
	$(BIN)/python -m pytest --paddle $(ARGS)

# Python is not linked with the sanitizer's runtime, nor with the C++ one that it intercepts, and frees little
# at exit. The package's sources are linked in beside the extension.
test-asan: .venv/build.installed test-tools
	cmake --preset dev-asan
	cmake --build --preset dev-asan -j $(JOBS) --target _native
	cp -rsn $(CURDIR)/python/sampan $(ASAN_PACKAGE)
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH=$(CURDIR)/$(ASAN_PACKAGE) \
	$(BIN)/python -m pytest -o pythonpath=. --capture=sys $(ASAN_TESTS) $(ARGS)

record: build test-tools paddle-tools
	PYTHONPATH=. $(BIN)/python tests/python/record_operators.py
	PYTHONPATH=. $(BIN)/python tests/python/record_models.py
	PYTHONPATH=. $(BIN)/python tests/python/record_quantised.py
	PYTHONPATH=. $(BIN)/python tests/python/record_graphs.py
	PYTHONPATH=. $(BIN)/python tests/python/detectors.py
	.venv-paddle2/bin/python tests/python/edit_sequences.py record

bench: build paddle-tools
	$(BIN)/python -m bench $(ARGS)

bench-core: build .venv-paddle2/installed
	$(BIN)/python -m bench.core $(ARGS)

# mypy reads the stubs, and clang-tidy the compile commands, that the build makes.
lint: build lint-tools
	clang-format-19 --dry-run --Werror $(CXX_FILES) $(EXAMPLE_FILES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python tools/check_layers.py
	printf '%s\n' $(filter %.cc,$(CXX_FILES)) | xargs -P $(JOBS) -n 1 clang-tidy-19 -p build/dev --quiet

format: lint-tools
	clang-format-19 -i $(CXX_FILES) $(EXAMPLE_FILES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

clean:
	rm -rf build python/sampan/*.so

test-tools: .venv/test.installed .venv-lac/installed
	$(APT) $(OPENCV_PACKAGES) $(DRAW_PACKAGES)

lint-tools: .venv/lint.installed
	$(APT) $(LINT_PACKAGES)

paddle-tools: .venv-paddle2/installed .venv-paddle3/installed
	$(APT) $(OPENCV_PACKAGES)

build-packages:
	$(APT) $(BUILD_PACKAGES)

build/dev/build.ninja: CMakePresets.json | .venv/build.installed
	cmake --preset dev

# The .pth file puts the package, built in place, on this environment's path.
.venv/created: | build-packages
	$(PYTHON) -m venv .venv
	echo "$(CURDIR)/python" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/sampan.pth"
	touch $@

.venv/%.installed: requirements/%.txt .venv/created
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

# requirements/lac.txt says why. Newer pips read the constraints of a build from a variable of their own.
.venv-lac/installed: export PIP_NO_DEPS = 1
.venv-lac/installed: export PIP_CONSTRAINT = $(CURDIR)/requirements/lac.txt
.venv-lac/installed: export PIP_BUILD_CONSTRAINT = $(PIP_CONSTRAINT)

.venv-%/installed: requirements/%.txt | build-packages
	test -e $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@
