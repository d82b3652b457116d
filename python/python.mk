PYTHON_VENV := $(CURDIR)/target/python
PIP := $(PYTHON_VENV)/bin/pip install --quiet --disable-pip-version-check
PYTEST := cd python && $(PYTHON_VENV)/bin/python -m pytest -o cache_dir=$(PYTHON_VENV)/pytest-cache
TORCH_TESTS := python-test-torch-oldest python-test-torch-newest

.PHONY: python-test python-test-torch $(TORCH_TESTS) python-benchmark python-benchmark-native python-lint

$(PYTHON_VENV)/ready: requirements.txt python/requirements.txt | packages
	python3 -m venv $(PYTHON_VENV)
	$(PIP) -r requirements.txt -r python/requirements.txt
	$(PIP) --upgrade --no-deps --target $(PYTHON_VENV)/newest-triton triton
	touch $@

python-test: build $(PYTHON_VENV)/ready python-test-torch-oldest
	$(PYTEST)
	export PYTHONPATH=$(PYTHON_VENV)/newest-triton && $(PYTEST) tests/test_triton.py tests/test_kernels.py

python-test-torch: $(TORCH_TESTS)

# PyPI's PyTorch does not import without CUDA's libraries, and pins its own, so each has its own environment.
TORCH_oldest := torch==2.11.0
TORCH_newest := torch
$(TORCH_TESTS): python-test-torch-%: | packages
	python3 -m venv target/torch-$*
	target/torch-$*/bin/pip install --quiet --disable-pip-version-check --no-cache-dir --no-compile --upgrade \
		$(TORCH_$*) pytest wrapt
	cd python && ../target/torch-$*/bin/python -m pytest -p no:cacheprovider tests/test_torch.py

python-benchmark: $(PYTHON_VENV)/ready
	@cd python && $(PYTHON_VENV)/bin/python -m benchmarks.kernels

python-benchmark-native: build $(PYTHON_VENV)/ready
	@cd python && $(PYTHON_VENV)/bin/python -m benchmarks.native

python-lint: $(PYTHON_VENV)/ready
	$(PYTHON_VENV)/bin/ruff check --no-cache
	$(PYTHON_VENV)/bin/ruff format --no-cache --check
	cd python && $(PYTHON_VENV)/bin/mypy --cache-dir $(PYTHON_VENV)/mypy-cache
