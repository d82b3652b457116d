# Each target installs what it lacks, on Debian.

PACKAGES := build-essential cmake curl git python3-venv libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools \
            libpolly-22-dev clang-22 libclang-22-dev libzstd-dev libmpfr-dev libsleef-dev sollya gappa time
LLVM := /usr/lib/llvm-22
VENV := $(CURDIR)/target/venv
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
export PATH := $(CURDIR)/target/release:$(VENV)/bin:$(PATH):$(HOME)/.cargo/bin

.PHONY: demo build plugin test rust-test lit-test install-test lint packages proofs

demo: build
	truepow-opt --truepow examples/powers.mlir -o target/powers.rewritten.mlir
	truepow compile examples/powers.mlir --arch sm_90 -o target/powers.ptx
	truepow run examples/powers.mlir --entry two_to_the -- -126,-127,-149,-150
	truepow run examples/powers.mlir --entry power -- 3 1

build plugin: packages
	cargo build --release --workspace

test: rust-test lit-test python-test proofs

rust-test: build $(VENV)/toolkit
	cargo test --release --workspace

lit-test: build $(VENV)/toolkit
	$(LLVM)/bin/lit --verbose --no-progress-bar --succinct lit-tests

# Builds from nothing, as a user of `cargo install` or of the crate would.
install-test: packages
	tests/install.sh

lint: packages python-lint
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets -- -D warnings
	cargo clippy --release --no-default-features --features llvm -- -D warnings

packages:
	@dpkg -s $(PACKAGES) >/dev/null 2>&1 || { $(SUDO) apt-get update && $(SUDO) apt-get install -y $(PACKAGES); }
	@command -v cargo >/dev/null || curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path

# NVIDIA's nvcc, ptxas, nvdisasm and libdevice, from its own wheels.
$(VENV)/toolkit: requirements.txt | packages
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

proofs: packages
	cargo xtask --check generate
	cargo xtask --check coefficients
	cargo xtask --check proofs
	cargo xtask current

-include dist.mk python/python.mk python/hosts.mk xtask/gpu-kit.mk xtask/sweeps.mk
