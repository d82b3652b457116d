#!/usr/bin/env bash
# Installs the committed tree as the README says: from a git URL, from `cargo package`'s output, and
# as a dependency. All three run outside the checkout, so none reads .cargo/config.toml.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cargo package --quiet --no-verify --allow-dirty -p truepow-core -p truepow-runtime -p truepow
cd "$work"
export PATH="$(llvm-config-22 --bindir):$PATH" CARGO_TARGET_DIR="$root/target/install"

works() {
  "$1/bin/truepow" run "$root/examples/powers.mlir" --entry two_to_the -- -127 | grep 0x00400000
  "$1/bin/truepow-opt" --truepow "$root/examples/powers.mlir" | grep -c __truepow_
}

cargo install --quiet --locked --git "file://$root" --root from-git truepow
works from-git

for crate in "$root"/target/package/*.crate; do tar xf "$crate"; done
cargo install --quiet --path truepow-[0-9]* --root from-package \
  --config "patch.crates-io.truepow-core.path='$(echo "$work"/truepow-core-*)'" \
  --config "patch.crates-io.truepow-runtime.path='$(echo "$work"/truepow-runtime-*)'"
works from-package

cargo new --quiet user
cp "$root/examples/embed.rs" user/src/main.rs
cd user
cargo add --quiet truepow --path "$root" --no-default-features --features llvm
cargo run --quiet --release | grep '.target sm_80'
