#!/usr/bin/env bash
# Usage: wheel.sh BINARIES OUTPUT, from the project's root.
# Adds truepow, truepow-opt and their libraries to the Python package's wheel.
set -euo pipefail
binaries=$1 output=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Debian's shared MLIR and LLVM load Z3, ICU and more, which would nearly double the wheel.
# So one library stands in for both, linked from their archives with only what the programs use.
link_llvm() {
  local library=$1 programs=("${@:2}") symbols
  symbols=$(nm --dynamic --just-symbols "${programs[@]}" | cut -d@ -f1 | sort -u)
  cat > "$work/used.ld" <<END
EXTERN($symbols)
VERSION { LLVM_$(llvm-config-22 --version | cut -d. -f1,2) { global: $(printf '%s; ' $symbols) local: *; }; }
GROUP($(echo "$(llvm-config-22 --libdir)"/libMLIR*.a) $(llvm-config-22 --link-static --libfiles))
END
  # glibc has arc4random only from 2.36, which would shut out Ubuntu 22.04, so that comes from libbsd.
  c++ -shared -s -Wl,--gc-sections,--as-needed,--no-undefined -o "$library" "$work/used.ld" \
    -l:libbsd.so.0 $(llvm-config-22 --link-static --system-libs)
  patchelf --remove-needed "$(soname MLIR)" --replace-needed "$(soname LLVM)" "${library##*/}" \
    "${programs[@]}"
}

soname() {
  patchelf --print-soname "$(llvm-config-22 --libdir)/lib$1.so"
}

copy_notices() {
  local folder=$1 package crate version
  for package in libllvm22 libmlir-22 libmpfr6 libgmp10 libzstd1 libbsd0 libmd0; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$folder/$package/copyright"
  done
  # Debian's notices only point to these.
  cp /usr/share/common-licenses/{Apache-2.0,GPL-3,LGPL-3} "$folder"
  cp "$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html" "$folder/rust.html"
  cargo vendor --quiet --locked --versioned-dirs "$work/crates" > /dev/null
  cargo tree --locked --package truepow --edges normal,no-proc-macro --prefix none --no-dedupe --format '{p} {l}' |
    grep -v '^truepow' | sort -u > "$folder/crates.txt"
  while read -r crate version _; do
    (cd "$work" && find "crates/$crate-${version#v}" -maxdepth 1 -iregex '.*/\(licen[cs]e\|copy\|notice\)[^/]*' \
      -exec cp --recursive --parents {} "$folder" ';')
  done < "$folder/crates.txt"
}

pip wheel --quiet --no-deps --wheel-dir "$work" ./python
wheel unpack --dest "$work" "$work"/*.whl
name=$(basename "$work"/truepow-*/)
# pip copies this folder to the prefix. Under `scripts`, auditwheel would start each program through Python.
prefix=$work/$name/$name.data/data
# `pip install --target` would drop a folder under `lib`.
libraries=libexec/truepow

mkdir -p "$prefix/$libraries"
install -D --strip --target-directory "$prefix/bin" "$binaries"/{truepow,truepow-opt}
link_llvm "$prefix/$libraries/libtruepow-llvm.so" "$prefix"/bin/*
patchelf --force-rpath --set-rpath "\$ORIGIN/../$libraries" "$prefix"/bin/*
copy_notices "$work/$name/$name.dist-info/licenses/bundled"

wheel pack --dest-dir "$work" "$work/$name"
rm -f "$output"/*.whl
auditwheel repair --lib-sdir="${name#truepow}.data/data/$libraries" --zip-compression-level 9 \
  --wheel-dir "$output" "$work"/*.whl
