"""Merges truepow's functions into the user's libdevice, as NVIDIA's file is not ours to ship."""

import contextlib
import functools
import hashlib
import logging
import string
import tempfile
from pathlib import Path
from typing import Any

from truepow import UnsupportedError, _library, _needing
from truepow._setting import Setting

_LIBDEVICE = Path("nvvm/libdevice/libdevice.10.bc")
_CALLED_BY_XLA = ("pow", "exp2", "exp", "log", "sqrt", "rsqrt", "cbrt")
_POW_OR_EXP2 = string.Template("""
declare i1 @llvm.is.constant.i1(i1)
declare $ty @__nv_exp2$f($ty)
declare $ty @__nv_pow${f}_of_any_base($ty, $ty)

define $ty @__nv_pow$f($ty %x, $ty %y) alwaysinline {
  %is_two = fcmp oeq $ty %x, 2.0
  %is_known = call i1 @llvm.is.constant.i1(i1 %is_two)
  %is_exp2 = and i1 %is_known, %is_two
  br i1 %is_exp2, label %exp2, label %pow
exp2:
  %two_to_y = call $ty @__nv_exp2$f($ty %y)
  ret $ty %two_to_y
pow:
  %x_to_y = call $ty @__nv_pow${f}_of_any_base($ty %x, $ty %y)
  ret $ty %x_to_y
}
""")
"""XLA has no exp2, so it arrives as a power of the constant 2."""
_LOG = logging.getLogger("truepow")


@functools.cache
def toolkit(stock: Path, setting: Setting) -> Path:
    """A folder in the user's cache, to use in place of `stock`. Its libdevice appears whole or not at all."""
    with _needing("jax"):
        import llvmlite
        import platformdirs
    if not (stock / _LIBDEVICE).is_file():
        raise UnsupportedError(
            f"truepow finds no {stock / _LIBDEVICE}; set CUDA_ROOT to a CUDA toolkit before JAX is imported"
        )
    stock, libdevice = stock.resolve(), (stock / _LIBDEVICE).read_bytes()
    key = hashlib.sha256(f"{stock} {setting} {_library.digest()} {llvmlite.__version__}".encode() + libdevice)
    folder: Path = platformdirs.user_cache_path("truepow") / f"cuda-{key.hexdigest()[:16]}"
    if not (folder / _LIBDEVICE).exists():
        _LOG.info("merging %s into %s", stock / _LIBDEVICE, folder)
        try:
            _write(folder, stock, _merge(libdevice, setting))
        except OSError as error:
            raise OSError(f"truepow cannot write its libdevice ({error}); set XDG_CACHE_HOME") from error
    return folder


def _write(folder: Path, stock: Path, libdevice: bytes) -> None:
    target = folder / _LIBDEVICE
    target.parent.mkdir(parents=True, exist_ok=True)
    # XLA looks for ptxas and nvlink under the same folder.
    with contextlib.suppress(FileExistsError):
        (folder / "bin").symlink_to(stock / "bin")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, target.name)
        draft.write_bytes(libdevice)
        draft.replace(target)


def _merge(libdevice: bytes, setting: Setting) -> bytes:
    from llvmlite import binding

    ours = {
        f"__nv_{op}{'' if is_double else 'f'}": _library.symbol(op, is_double, tier)
        for op in _CALLED_BY_XLA
        for is_double in (False, True)
        if (tier := setting.tier(op, is_double))
    }
    merged = binding.parse_bitcode(libdevice)
    library = binding.parse_assembly(_library.extract(ours.values()))
    for name, symbol in ours.items():
        # Renamed, NVIDIA's function still serves its callers in libdevice.
        merged.get_function(name).name = f"{name}_stock"
        library.get_function(symbol).name = name
    _link(merged, library)
    for ty, f in (("float", "f"), ("double", "")) if setting.takes("exp2") else ():
        merged.get_function(f"__nv_pow{f}").name = f"__nv_pow{f}_of_any_base"
        _link(merged, binding.parse_assembly(_POW_OR_EXP2.substitute(ty=ty, f=f)))
    return bytes(merged.as_bitcode())


def _link(into: Any, module: Any) -> None:
    module.triple, module.data_layout = into.triple, into.data_layout
    into.link_in(module)
