HOSTS_VENV := $(CURDIR)/target/python-hosts
# Each has a process of its own: once XLA has loaded NVRTC, CuPy cannot find that library's builtins.
EACH_HOST := cd python && for host in jax iree cupy; do $(HOSTS_VENV)/bin/python

.PHONY: python-test-hosts python-bench-hosts

# JAX, IREE and CuPy are over 1 GB together, so `make test` skips their tests.
$(HOSTS_VENV)/ready: requirements.txt python/pyproject.toml | packages
	python3 -m venv $(HOSTS_VENV)
	$(HOSTS_VENV)/bin/pip install --quiet --disable-pip-version-check -r requirements.txt pytest \
	    'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-cccl==13.0.*' 'jax-cuda13-plugin==0.10.2' 'jax==0.10.2' \
	    --editable './python[iree,cupy]'
	touch $@

python-test-hosts: build $(HOSTS_VENV)/ready
	$(EACH_HOST) -m pytest --no-header -p no:cacheprovider tests/test_$$host.py || exit; done
	python3 -m venv target/cute
	target/cute/bin/pip install --quiet --disable-pip-version-check nvidia-cutlass-dsl pytest
	cd python && ../target/cute/bin/python -m pytest -p no:cacheprovider --noconftest tests/test_cute.py

python-bench-hosts: build $(HOSTS_VENV)/ready
	$(EACH_HOST) benchmarks/hosts.py $$host || exit; done
