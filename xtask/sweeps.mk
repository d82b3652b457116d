# `make sweeps` brings docs/results/accuracy.md up to date. It runs only what has changed or is missing, so it may be stopped.

.PHONY: sweeps hard-cases

sweeps: build
	cargo test --release --package truepow-core --test sfu -- --include-ignored
	cargo xtask accuracy
	truepow verify f32:exp2 f32:pow --device model --shape scalar --samples 1000000 --plot docs/results/accuracy-f32.svg

# URL=file://... takes a copy of the list.
hard-cases: build $(PYTHON_VENV)/ready
	$(PYTHON_VENV)/bin/python recipes/hard_cases.py $(URL)
