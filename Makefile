# Short names for the usual commands. See docs/building.md.

JOBS ?= $(shell nproc)

.PHONY: build demo test sanitize lint format bench deps clean
.NOTPARALLEL:

# A first build leaves the tests out, so that it does not need their packages.
build:
	@scripts/deps.sh build
	@test -f build/release/build.ninja || cmake --preset release -DOUTBOARD_BUILD_TESTS=OFF
	cmake --build --preset release -j $(JOBS) --target bin/outboard

demo: build
	build/release/bin/outboard seismic model examples/layered/job.toml

test: PRESET = release
sanitize: PRESET = sanitize
test sanitize:
	@scripts/deps.sh build test
	cmake --preset $(PRESET) --log-level=WARNING
	cmake --build --preset $(PRESET) -j $(JOBS)
	ctest --preset $(PRESET) -j $(JOBS) $(ARGS)

lint:
	@scripts/deps.sh build test lint
	@cmake --preset release > /dev/null
	python3 scripts/lint.py --jobs $(JOBS) $(FILES)

format:
	@scripts/deps.sh lint
	python3 scripts/lint.py --format $(FILES)

bench:
	@scripts/deps.sh build bench
	@test -f build/release/build.ninja || cmake --preset release -DOUTBOARD_BUILD_TESTS=OFF
	cmake --build --preset release -j $(JOBS) --target bench_acoustic bench_yardstick
	@scripts/venv.sh build/devito bench/requirements.txt
	build/devito/bin/python bench/run.py $(ARGS)

deps:
	@scripts/deps.sh build test lint bench

clean:
	rm -rf build
