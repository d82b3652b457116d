# Each target installs what it lacks, on Debian.

PACKAGES := build-essential cmake python3-venv libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools \
            libpolly-22-dev libclang-22-dev libzstd-dev libmpfr-dev libsleef-dev sollya gappa
VENV := $(CURDIR)/target/venv
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
export PATH := $(CURDIR)/target/release:$(VENV)/bin:$(HOME)/.cargo/bin:$(PATH)

.PHONY: build packages coefficients

build: packages
	cargo build --release --workspace

packages:
	@dpkg -s $(PACKAGES) >/dev/null 2>&1 || { $(SUDO) apt-get update && $(SUDO) apt-get install -y $(PACKAGES); }

# NVIDIA's ptxas, nvdisasm and libdevice, from its own wheels.
$(VENV)/toolkit: requirements.txt | packages
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

coefficients: packages
	sollya recipes/coefficients.sollya > src/numerics/coefficients.txt

-include python/python.mk proofs/proofs.mk
