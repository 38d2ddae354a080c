# Each target installs the Debian packages that it lacks. sudo is used for that and for the
# kernel's sake, never for building, and is announced each time.
.DEFAULT_GOAL := build
.NOTPARALLEL: # ninja and apt each want the machine to themselves
.PHONY: build configure build-tests run demo install deb dist image packages manifests
.PHONY: test test-unit simulate test-package test-matrix test-kernels test-remedies test-arm64 test-asan test-tsan fuzz e2e e2e-quick e2e-matrix bench lint lint-includes format clean

# make packages ARCH=arm64
ifneq ($(filter-out arm64 amd64,$(ARCH)),)
$(error ARCH must be amd64 or arm64)
endif
export MACHINE := $(shell uname -m)
ifeq ($(ARCH)-$(MACHINE),amd64-aarch64)
$(error amd64 is built only on an amd64 machine)
else ifeq ($(ARCH)-$(MACHINE),arm64-x86_64)
PRESET := arm64
export MACHINE := aarch64
export SYSROOT := $(CURDIR)/build/arm64/sysroot
export EMULATOR := qemu-aarch64
export QEMU_LD_PREFIX := $(SYSROOT)
export STRIP := aarch64-linux-gnu-strip
PACKAGING := env DPKG_ADMINDIR="$(SYSROOT)/var/lib/dpkg"
CPACK := env DEB_HOST_ARCH=arm64 DEB_HOST_GNU_TYPE=aarch64-linux-gnu
endif

PRESET ?= release
PREFIX ?= /usr/local
BUILD := $(if $(filter release,$(PRESET)),build,build/$(PRESET))
export PATH := $(CURDIR)/build/tools/usr/bin:$(PATH):/usr/sbin:/sbin
# Another checkout of the same code, such as the package tests make, then compiles nothing again.
export CCACHE_BASEDIR := $(CURDIR)

configure:
	@scripts/install-packages build
	@$(if $(SYSROOT),scripts/install-packages arm64)
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)

build: configure
	@cmake --build $(BUILD) --target cpuwarden kubectl-cpuwarden

build-tests: configure
	@scripts/install-packages test
	@cmake --build $(BUILD)

# make run ARGS='--log.level debug'
run: build
	@scripts/as-root "to load BPF programs" $(BUILD)/cpuwarden run $(ARGS)

demo: build
	@scripts/install-packages demo
	@scripts/as-root "to make cgroups and load BPF programs" scripts/demo $(BUILD)/cpuwarden

# make install PREFIX=/usr DESTDIR=staging
install: configure
	@cmake --build $(BUILD) --target installables
	@$(if $(shell mkdir -p "$(DESTDIR)$(PREFIX)/bin" 2>/dev/null && test -w "$(DESTDIR)$(PREFIX)/bin" && echo yes),,\
	  scripts/as-root "to write to $(PREFIX)") \
	  env DESTDIR="$(DESTDIR)" cmake --install $(BUILD) --prefix "$(PREFIX)" --component main

deb: configure
	@scripts/install-packages package
	@cmake --build $(BUILD) --target installables
	@umask 022 && $(CPACK) cpack --config $(BUILD)/CPackConfig.cmake
	@for deb in $(BUILD)/dist/*.deb; do \
	  $(PACKAGING) scripts/sbom "$$deb" $(BUILD)/cpuwarden $(BUILD)/kubectl-cpuwarden || exit; done

# make dist RELEASE_URL=https://HOST/FOLDER, where krew will find the bundle
dist: configure
	@scripts/install-packages package
	@cmake --build $(BUILD) --target installables launcher plugin_launcher
	@$(PACKAGING) scripts/bundle $(BUILD) "$(RELEASE_URL)"

image: build
	@scripts/install-packages package
	@$(PACKAGING) scripts/image $(BUILD)

packages: deb dist image

manifests:
	@scripts/install-packages test
	@scripts/manifests

test-unit: build-tests
	@$(BUILD)/tests/unit_tests --gtest_brief=1

test: build-tests
	@scripts/run-tests $(BUILD) unit simulation kernel faults

simulate: build-tests
	@HISTORIES=10000 $(BUILD)/tests/simulation_tests --gtest_filter='*.NoHistory*'

test-package: build-tests packages
	@scripts/run-tests $(BUILD) package

e2e: build-tests packages
	@scripts/as-root "for a network namespace and the guest's disk" tests/e2e/run $(BUILD)

e2e-quick: build-tests packages
	@scripts/as-root "for a network namespace and the guest's disk" \
	  env GTEST_FILTER='ApiServer.*:Quotas.*:Matrix.*:Shipped.TheDeb*' tests/e2e/run $(BUILD)

# make test-matrix ROWS='1.29 1.31'
test-matrix e2e-matrix: build-tests packages
	@scripts/as-root "for a network namespace and the guests' disks" tests/e2e/matrix $(BUILD) $(ROWS)

# make test-kernels ROWS='6.1:v1 6.12-rt:v2'
test-kernels: build-tests
	@scripts/as-root "for a network namespace and the guests' disks" tests/e2e/kernels $(BUILD) $(ROWS)

# make test-remedies ROWS='6.1:v1 advised'
test-remedies: build-tests packages
	@scripts/as-root "for a network namespace and the guests' disks" tests/e2e/remedies $(BUILD) $(ROWS)

test-arm64:
	@$(MAKE) --no-print-directory packages ARCH=arm64
	@scripts/install-packages arm64-guest
	@command -v qemu-system-aarch64 >/dev/null || scripts/as-root "to install QEMU" tests/e2e/lab/lab install-qemu arm
	@tests/e2e/arm64 build/arm64

# $(call sanitized,PRESET,TARGET...)
sanitized = scripts/install-packages sanitizers && scripts/install-packages test && \
  $(MAKE) --no-print-directory configure PRESET=$(1) && cmake --build build/$(1) --target $(2)

# Left out: what caps memory, starts the agent hundreds of times, or runs none of its code.
test-asan:
	@$(call sanitized,asan,unit_tests simulation_tests kernel_tests faults_tests)
	@scripts/as-root "for the kernel tests" scripts/sanitize build/asan/cpuwarden build/asan \
	  '-Limits.*:Orphans.*:*In64Megabytes:Crash.*:OddFiles.None*:Churn.Twenty*:*Simulation.*Caught*:Chart.*:AlertRules.*' \
	  unit simulation kernel faults

# The tests in which the agent's threads have work.
test-tsan: build-tests
	@$(call sanitized,tsan,cpuwarden)
	@scripts/as-root "for the kernel tests" scripts/sanitize build/tsan/cpuwarden $(BUILD) \
	  'Run.*:*LiveAgent.A*:*LiveAgent.Lost*:*LiveAgent.Every*:Http.*:*FailingApi.*' unit kernel faults

# make fuzz TARGETS=journal RUNS=1000000 SEED=2
fuzz:
	@$(call sanitized,asan,fuzzer)
	@scripts/fuzz build/asan $(TARGETS)

# make bench PARTS=footprint
bench: build-tests
	@scripts/install-packages bench
	@scripts/as-root "to make cgroups and load BPF programs" scripts/bench $(BUILD) $(PARTS)

lint: configure
	@scripts/install-packages lint
	@scripts/lint

# The usual build compiles a folder's files together, which would hide a missing include.
lint-includes:
	@scripts/install-packages build && scripts/install-packages test
	@cmake --preset release -B build/alone -DCMAKE_UNITY_BUILD=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O0 >/dev/null
	@cmake --build build/alone

format:
	@scripts/install-packages lint
	@scripts/sources c++ | xargs clang-format-19 -i

clean:
	rm -rf build
