# `make sweeps` fills the tables of docs/accuracy.md afresh. Each of its parts can also be run alone.

# The cases with 2^32 inputs, the most used first.
SWEPT_POWERS := f32:exp2 f32:exp f32:exp10 f16:pow bf16:pow 'f32:*^x' 'f32:x^*' 'f32:log*' f32:rsqrt f32:cbrt
SWEPT_EXACT := bf16:narrow 'f32:e8m0-encode*' f32:e8m0-scale bf16:e8m0-divide f32:2^int f16:2^int bf16:2^int i16:ipowi \
               'f32:*-log2' 'f32:frexp*' f32:ilogb f32:sqrt f32:2^whole

# Every shape on the CPU, and on NVPTX the tuned form, which scalars and vectors share.
sweep = cargo xtask accuracy $2 -- $1 --device model --shape scalar && cargo xtask accuracy $2 -- $1 --device cpu

.PHONY: sweeps sweeps-sampled sweeps-faithful sweeps-exact sweeps-correct sweeps-fast

# The samples come first, so that no older figure outlives a run that is cut short.
sweeps: sweeps-sampled sweeps-faithful sweeps-exact sweeps-correct sweeps-fast

sweeps-sampled: build
	$(call sweep,--samples 1000000 --accuracy faithful)
	$(call sweep,--samples 1000000 --accuracy correct,'*:exp*' '*:pow*' '*^x' '*:x^*' '*:log*' '*:rsqrt' '*:cbrt')
	$(call sweep,--samples 1000000 --accuracy fast,'f32:exp*' 'f32:pow*' 'f32:*^x' f32:x^2.2 'f64:exp*' 'f64:pow*' 'f64:*^x' f64:x^2.2)
	target/release/truepow verify f32:exp2 f32:pow --device model --shape scalar --samples 1000000 --plot docs/accuracy-f32.svg

sweeps-faithful sweeps-correct: sweeps-%: build
	$(call sweep,--exhaustive --accuracy $*,$(SWEPT_POWERS))

sweeps-exact: build
	$(call sweep,--exhaustive,$(SWEPT_EXACT))

# The other f32 and 16-bit cases have the same sequences as in the faithful tier.
sweeps-fast: build
	$(call sweep,--exhaustive --accuracy fast,'f32:exp*' 'f32:*^x' f32:x^2.2)
