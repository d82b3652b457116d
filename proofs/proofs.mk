.PHONY: proofs

# A change too small to break a bound still differs from the recipe.
proofs: packages
	sollya recipes/coefficients.sollya | cmp - src/numerics/coefficients.txt
	cargo run --release --example proofs
