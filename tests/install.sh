#!/usr/bin/env bash
# Installs truepow by every route of docs/installing.md, and as a dependency. `make dist` comes first.
# All of it runs outside the checkout, so nothing reads .cargo/config.toml. A git URL gives the committed tree.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cargo package --quiet --no-verify --allow-dirty -p truepow-core -p truepow-runtime -p truepow
cd "$work"
cp "$root/examples/powers.mlir" .

# The arguments are the folder of the programs, and then any command to run them through.
programs_work() {
  local truepow=("${@:2}" "$1/truepow") opt=("${@:2}" "$1/truepow-opt")
  "${truepow[@]}" run powers.mlir --entry two_to_the --device cpu -- -126,-127,-149,-150 | grep 0x00400000
  "${truepow[@]}" compile powers.mlir --arch sm_90 | grep '.target sm_90'
  "${truepow[@]}" verify f16:exp2
  "${opt[@]}" --truepow powers.mlir | grep -c __truepow_
}

pip_install() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
  "$1/bin/python" -c 'import truepow; print(open(truepow.include_dir() + "/truepow.cuh").name)'
}

pip_install pip-from-git "git+file://$root#subdirectory=python"
grep 'Tag: py3-none-any' pip-from-git/lib/*/site-packages/truepow-*.dist-info/WHEEL

pip_install from-wheel "$root"/target/dist/truepow-*-manylinux_*.whl
# This folder becomes the root of a system that has no LLVM, and only libraries that manylinux promises.
ldd from-wheel/bin/truepow | grep -oE '/\S*/(ld-linux[^/ ]*|lib(c|m|z|gcc_s|stdc\+\+))\.so\S*' |
  xargs cp --parents --target-directory .
mkdir proc tmp
programs_work /from-wheel/bin unshare --map-root-user --pid --fork --root . --mount-proc

export PATH="$(llvm-config-22 --bindir):$PATH" CARGO_TARGET_DIR="$root/target/install"

cargo install --quiet --locked --git "file://$root" --root from-git truepow
programs_work from-git/bin

for crate in "$root"/target/package/*.crate; do tar xf "$crate"; done
cargo install --quiet --path truepow-[0-9]* --root from-package \
  --config "patch.crates-io.truepow-core.path='$(echo "$work"/truepow-core-*)'" \
  --config "patch.crates-io.truepow-runtime.path='$(echo "$work"/truepow-runtime-*)'"
programs_work from-package/bin

cargo new --quiet user
cp "$root/examples/embed.rs" user/src/main.rs
cd user
cargo add --quiet truepow --path "$root" --no-default-features --features llvm
cargo run --quiet --release | grep '.target sm_80'
