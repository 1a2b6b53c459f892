LLVM := 22
PACKAGES := llvm-$(LLVM)-dev llvm-$(LLVM)-tools clang-$(LLVM) lld-$(LLVM) libclang-$(LLVM)-dev \
	g++ g++-arm-linux-gnueabihf cmake ninja-build pkg-config dpkg-dev libglib2.0-dev python3-venv libsqlite3-dev time
TEST_PACKAGES := libclang-rt-$(LLVM)-dev m4 valgrind autoconf automake libtool tcl ccache meson csmith libcsmith-dev gcc-12-source libc6-dev-armel-cross \
	libgcc-12-dev-armel-cross openssh-client openssh-server chromium slurmctld slurmd slurm-client munge iproute2 z3
LINT_PACKAGES := clang-format-$(LLVM) clang-tidy-$(LLVM) flake8 mypy shellcheck yamllint

CARGO_FLAGS := --release --locked
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
installed = $(shell dpkg-query -W -f='$${db:Status-Status} $${Package}\n' $(1) 2>/dev/null | sed -n 's/^installed //p')
missing = $(filter-out $(call installed,$(1)),$(1))
# `make APT=` installs nothing, as on a system without apt-get.
APT ?= $(shell command -v apt-get)
install = $(if $(and $(APT),$(call missing,$(1))),$(SUDO) apt-get update && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(call missing,$(1)),@true)
sources = $(shell find $(1) -name '*.cpp' -o -name '*.h' -o -name '*.c' -o -name '*.def')

# Where llvm-sys looks. bindgen takes its libclang from the same LLVM.
llvm-configs = $(addprefix $(if $(LLVM_SYS_221_PREFIX),$(LLVM_SYS_221_PREFIX)/bin/),llvm-config-$(LLVM) llvm-config$(LLVM) llvm$(LLVM)-config llvm-config)
LLVM_CONFIG = $(shell for name in $(llvm-configs); do $$name --version 2>/dev/null | grep -q '^$(LLVM)\.' && command -v $$name && break; done)
TARGET := $(or $(CARGO_TARGET_DIR),target)
CORTUNE_BUILT := $(TARGET)/release/cortune
progress = @packaging/with-progress.sh
ifeq ($(APT),)
export LLVM_CONFIG_PATH := $(LLVM_CONFIG)
endif

.PHONY: tools package test-package gallery verify-toolchains
.PHONY: build packages setup test-packages test-setup checked-clang checked-plugin install demo bench test verify verify-generator coverage lint tidy format

build: tools
	$(progress) building cargo build $(CARGO_FLAGS)

tools: packages
	@packaging/check-tools.sh $(LLVM) '$(LLVM_CONFIG)'

packages:
	$(call install,$(PACKAGES))

setup: build
	$(progress) 'building the emulator' cargo run $(CARGO_FLAGS) -- setup

# Before the build, which would be stale if they brought newer headers.
test-packages:
	$(call install,$(PACKAGES) $(TEST_PACKAGES))

test-setup: test-packages setup

# The plugin with sanitizers, and a clang that can load it. The suites use both.
CHECKED := target/checked

checked-clang:
	$(call install,$(PACKAGES) libclang-rt-$(LLVM)-dev)
	CC=clang-$(LLVM) CXX=clang++-$(LLVM) cmake -S cmake -B $(CHECKED) -G Ninja -DCORTUNE_CHECKED=ON

checked-plugin: checked-clang
	cmake --build $(CHECKED)

install: tools
	$(progress) building cargo install --locked --path .

PACKAGED := $(TARGET)/package

# The package's emulator is built apart from the cache's, from the source that goes with it.
$(PACKAGED)/emulator/copyright: src/target/build-qemu.sh src/target/emulator_shortcuts.c | build
	rm -rf $(@D) && mkdir -p $(PACKAGED)
	$(progress) 'building the emulator' $(CORTUNE_BUILT) setup --export-emulator $(@D)

package: build $(PACKAGED)/emulator/copyright
	@rm -f $(PACKAGED)/cortune_*
	packaging/build-deb.sh $(LLVM) $(TARGET)/release $(PACKAGED)/emulator $(PACKAGED)

test-package: package
	$(call install,mmdebstrap)
	$(SUDO) packaging/test-deb.sh $(PACKAGED)/cortune_*.deb

gallery: setup
	UPDATE_GALLERY=1 cargo test $(CARGO_FLAGS) --test cli gallery::

DEMO := $(TARGET)/demo
DEMO_FLAGS := -O3 -g -static -mcpu=cortex-a8 -mfpu=neon benches/kernels/sobel.c

# One kernel comes first, since the benchmark has yet to be compiled.
demo: setup
	@mkdir -p $(DEMO)
	"$$($(LLVM_CONFIG) --bindir)/clang" --target=armv7a-linux-gnueabihf -fuse-ld=lld $(DEMO_FLAGS) -o $(DEMO)/clang
	$(CORTUNE_BUILT) cc $(DEMO_FLAGS) -o $(DEMO)/cortune
	$(CORTUNE_BUILT) diff $(DEMO)/clang $(DEMO)/cortune -- 4096 100
	$(progress) 'building the benchmark' cargo bench --locked --bench compare --no-run
	cargo bench --locked --bench compare -- kernels --brief

bench: setup
	cargo bench --locked --bench compare -- $(ARGS)

test: test-setup checked-plugin
	cargo test $(CARGO_FLAGS)
	$(if $(SUDO),@echo "The tests under Slurm need root and were left out.",cargo test $(CARGO_FLAGS) --test cli -- --ignored slurm::)
	cargo test $(CARGO_FLAGS) --test verify -- quick

verify: test-setup
	cargo test $(CARGO_FLAGS) --test verify -- $(or $(ARGS),all)
	$(if $(ARGS),,$(MAKE) --no-print-directory verify-generator)

verify-generator: test-setup
	cargo test $(CARGO_FLAGS) --test cli -- --ignored many_random_programs

verify-toolchains: setup
	$(call install,gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib picolibc-arm-none-eabi)
	cargo test $(CARGO_FLAGS) --test cli -- --include-ignored --show-output toolchains::$(ARGS)

COVERAGE := $(CURDIR)/target/coverage
COVERED := CORTUNE_PLUGIN=$(COVERAGE)/libcortune.so LLVM_PROFILE_FILE=$(COVERAGE)/counts/%m.profraw

# The share of the plugin's lines that generated programs reach.
coverage: setup
	$(call install,libclang-rt-$(LLVM)-dev)
	CC=clang-$(LLVM) CXX=clang++-$(LLVM) cmake -S cmake -B $(COVERAGE) -G Ninja -DCMAKE_BUILD_TYPE=None \
		-DCMAKE_CXX_FLAGS="-O1 -fprofile-instr-generate -fcoverage-mapping"
	cmake --build $(COVERAGE) --parallel $$(nproc)
	rm -rf $(COVERAGE)/counts
	$(COVERED) cargo test $(CARGO_FLAGS) --test verify -- loops --plain $(or $(ARGS),--count 3000)
	$(COVERED) cargo test $(CARGO_FLAGS) --test verify -- shapes --plain $(or $(ARGS),--count 3000)
	llvm-profdata-$(LLVM) merge $(COVERAGE)/counts/*.profraw -o $(COVERAGE)/all.profdata
	llvm-cov-$(LLVM) report $(COVERAGE)/libcortune.so -instr-profile=$(COVERAGE)/all.profdata \
		--show-region-summary=false --show-branch-summary=false llvm-passes

FORMATTED := $(call sources,llvm-passes src benches tests/exec tests/cli/jit tests/verify)

format:
	cargo fmt
	clang-format-$(LLVM) -i $(FORMATTED)

lint: packages
	$(call install,$(LINT_PACKAGES))
	cargo fmt --check
	@clang-format-$(LLVM) --dry-run --Werror $(FORMATTED)
	yamllint --strict configs benches tests .yamllint .clang-tidy .clang-format
	flake8 --max-line-length=100 tests/lit benches/compare/tuner
	mypy --cache-dir=target/mypy --ignore-missing-imports --disallow-untyped-defs benches/compare/tuner
	shellcheck .ci/run cmake/checked-clang.in src/target/machine/bootstrap.sh src/target/build-qemu.sh packaging/*.sh tests/cli/toolchains/trees.sh
	cargo clippy $(CARGO_FLAGS) --all-targets --test verify -- -D warnings
	clang-tidy-$(LLVM) --quiet src/target/machine/agent.c -- -Wall -Wextra
	clang-tidy-$(LLVM) --quiet --header-filter=src/ src/calibrate/*.c -- --target=armv7a-linux-gnueabihf -DLINE_BYTES=32 -Wall -Wextra
	clang-tidy-$(LLVM) --quiet --checks=-performance-no-int-to-ptr --header-filter=src/ src/tier/executor/executor.c -- -Wall -Wextra
	$(MAKE) --no-print-directory --keep-going -j$$(nproc) tidy

# A stamp for each file, so that a second run checks only what has changed.
TIDY := target/tidy
TIDY_FLAGS = -std=c++20 -fno-rtti -fno-exceptions -Wall -Wextra -Illvm-passes \
	-isystem $(shell llvm-config-$(LLVM) --includedir) -DCORTUNE_CONFIGS='"configs"'
PASS_SOURCES := $(call sources,llvm-passes)

tidy: $(patsubst %,$(TIDY)/%.checked,$(filter %.cpp,$(PASS_SOURCES)))

# clang-tidy walks through all of LLVM's inline functions for each file, unless they are left out.
$(TIDY)/Precompiled.pch: llvm-passes/support/Precompiled.h
	@mkdir -p $(@D)
	clang++-$(LLVM) $(TIDY_FLAGS) -Xclang -skip-function-bodies -xc++-header $< -o $@

$(TIDY)/%.checked: % $(TIDY)/Precompiled.pch .clang-tidy $(filter-out %.cpp,$(PASS_SOURCES))
	@echo clang-tidy $<
	@clang-tidy-$(LLVM) --quiet $< -- $(TIDY_FLAGS) -include-pch $(TIDY)/Precompiled.pch
	@mkdir -p $(@D) && touch $@
