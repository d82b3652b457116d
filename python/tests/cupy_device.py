"""A stand-in for a GPU, so that CuPy compiles, caches and launches its kernels. Nothing is computed.

CuPy links the CUDA runtime statically, so the mock replaces the C functions that its modules export to each
other. Import this before CuPy. NVRTC is the real one.
"""

import ctypes
import itertools
from ctypes import c_int, c_size_t, c_ssize_t, c_void_p, py_object

from cupy_backends.cuda.api import driver, runtime

launched = []
"""The machine code of each kernel that was launched."""

_modules = []
_addresses = itertools.count(1 << 40, 1 << 32)
_set_pointer = ctypes.PYFUNCTYPE(c_int, py_object, c_void_p)(("PyCapsule_SetPointer", ctypes.pythonapi))


def _replace(module, name, body, result, *operands):
    callback = ctypes.PYFUNCTYPE(result, *operands)(body)
    # CuPy still frees memory and modules while Python exits.
    ctypes.pythonapi.Py_IncRef(py_object(callback))
    _set_pointer(module.__pyx_capi__[name], ctypes.cast(callback, c_void_p))


def _load(cubin):
    # CuPy leaves out the last byte, a zero, which the driver finds after any `bytes`.
    _modules.append(cubin + b"\0")
    return len(_modules)


_COMPUTE_CAPABILITY_MAJOR, _COMPUTE_CAPABILITY_MINOR = 75, 76
_ATTRIBUTES = {_COMPUTE_CAPABILITY_MAJOR: 9, _COMPUTE_CAPABILITY_MINOR: 0}

_replace(runtime, "getDevice", lambda: 0, c_int)
_replace(runtime, "getDeviceCount", lambda: 1, c_int)
_replace(runtime, "setDevice", lambda: None, py_object)
_replace(runtime, "deviceGetAttribute", lambda name: _ATTRIBUTES.get(name, 32), c_int, c_int)
_replace(runtime, "malloc", lambda _: next(_addresses), c_ssize_t, c_size_t)
_replace(runtime, "free", lambda: None, py_object)
_replace(runtime, "_ensure_context", lambda: None, py_object)
_replace(driver, "moduleLoadData", _load, c_ssize_t, py_object)
_replace(driver, "moduleUnload", lambda: None, py_object)
_replace(driver, "moduleGetFunction", lambda module: module, c_ssize_t, c_ssize_t)
_replace(driver, "launchKernel", lambda module: launched.append(_modules[module - 1]), py_object, c_ssize_t)
_replace(driver, "occupancyMaxActiveBlocksPerMultiprocessor", lambda: 1, c_int)
