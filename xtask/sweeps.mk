# `make sweeps` brings docs/results/accuracy.md up to date. It runs only what has changed or is missing, so it may be stopped.

# The cases with 2^32 inputs, the most used first.
SWEPT_POWERS := f32:exp2 f32:exp f32:exp10 f16:pow bf16:pow 'f32:*^x' 'f32:x^*' 'f32:log*' f32:rsqrt f32:cbrt
SWEPT_EXACT := bf16:narrow 'f32:e8m0-encode*' f32:e8m0-scale bf16:e8m0-divide f32:2^int f16:2^int bf16:2^int i16:ipowi \
               'f32:*-log2' 'f32:frexp*' f32:ilogb f32:sqrt f32:2^whole

.PHONY: hard-cases sweeps sweeps-sampled sweeps-model sweeps-faithful sweeps-exact sweeps-correct sweeps-fast

# The samples come first, so that no stale figure outlives a run that is cut short.
sweeps: sweeps-sampled sweeps-model sweeps-faithful sweeps-exact sweeps-correct sweeps-fast

sweeps-sampled: build
	cargo xtask accuracy
	cargo xtask accuracy --accuracy correct '*:exp*' '*:pow*' '*^x' '*:x^*' '*:log*' '*:rsqrt' '*:cbrt'
	cargo xtask accuracy --accuracy fast 'f32:exp*' 'f32:pow*' 'f32:*^x' f32:x^2.2 'f64:exp*' 'f64:pow*' 'f64:*^x' f64:x^2.2
	truepow verify f32:exp2 f32:pow --device model --shape scalar --samples 1000000 --plot docs/results/accuracy-f32.svg

sweeps-model: packages
	cargo test --release --package truepow-core --test sfu -- --include-ignored

sweeps-faithful sweeps-correct: sweeps-%: build
	cargo xtask accuracy --exhaustive --accuracy $* $(SWEPT_POWERS)

sweeps-exact: build
	cargo xtask accuracy --exhaustive $(SWEPT_EXACT)

# The other f32 and 16-bit cases have the same sequences as in the faithful tier.
sweeps-fast: build
	cargo xtask accuracy --exhaustive --accuracy fast 'f32:exp*' 'f32:*^x' f32:x^2.2

# URL=file://... takes a copy of the list.
hard-cases: build $(PYTHON_VENV)/ready
	$(PYTHON_VENV)/bin/python recipes/hard_cases.py $(URL)
