PYTHON_VENV := $(CURDIR)/target/python
PIP := $(PYTHON_VENV)/bin/pip install --quiet --disable-pip-version-check
PYTEST := cd python && $(PYTHON_VENV)/bin/python -m pytest -o cache_dir=$(PYTHON_VENV)/pytest-cache

.PHONY: python-test python-test-torch python-lint

$(PYTHON_VENV)/ready: requirements.txt python/requirements.txt | packages
	python3 -m venv $(PYTHON_VENV)
	$(PIP) -r requirements.txt -r python/requirements.txt
	$(PIP) --upgrade --no-deps --target $(PYTHON_VENV)/newest-triton triton
	touch $@

python-test: $(PYTHON_VENV)/ready
	$(PYTEST)
	export PYTHONPATH=$(PYTHON_VENV)/newest-triton && $(PYTEST) tests/test_triton.py tests/test_kernels.py

# Each PyTorch is a download of about 3 GB, so its tests are skipped until this has run.
python-test-torch: $(PYTHON_VENV)/ready
	$(PIP) torch==2.11.0
	$(PYTEST) tests/test_torch.py
	python3 -m venv $(PYTHON_VENV)/newest-torch
	$(PYTHON_VENV)/newest-torch/bin/pip install --quiet --upgrade torch pytest
	cd python && $(PYTHON_VENV)/newest-torch/bin/python -m pytest -p no:cacheprovider tests/test_torch.py

python-lint: $(PYTHON_VENV)/ready
	$(PYTHON_VENV)/bin/ruff check --no-cache
	$(PYTHON_VENV)/bin/ruff format --no-cache --check
	cd python && $(PYTHON_VENV)/bin/mypy --cache-dir $(PYTHON_VENV)/mypy-cache
