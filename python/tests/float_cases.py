"""Operands and true results for exp2, log2 and ldexp, for the routes that start from JAX."""

import ml_dtypes
import numpy as np

TYPES = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


def bits(x):
    return np.asarray(x).view(f"int{8 * x.dtype.itemsize}")


def assert_same(actual, expected):
    """Bit for bit, but for the sign and payload of a NaN."""
    actual = np.asarray(actual)
    assert actual.dtype == expected.dtype
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(*(np.where(x != x, -1, bits(x)) for x in (actual, expected)))


def widen(x):
    """bfloat16 has no cast to a long double."""
    with np.errstate(invalid="ignore"):
        return np.asarray(x).astype(np.float64).astype(np.longdouble)


def narrow(x, ty):
    with np.errstate(all="ignore"):
        return x.astype(np.float64).astype(ty)


def powers_of_two(ty):
    """Every n whose 2^n the type holds, and 2^n."""
    info = ml_dtypes.finfo(ty)
    n = np.arange(info.minexp - info.nmant, info.maxexp)
    return n.astype(ty), np.ldexp(1.0, n).astype(ty)


def numbers(ty):
    """Random bits, the special values, and each power of two with its neighbours."""
    around = [(bits(powers_of_two(ty)[1]) + step).view(ty) for step in (-1, 0, 1)]
    random = np.frombuffer(np.random.default_rng(0).bytes(2**15 * np.dtype(ty).itemsize), ty)
    return np.concatenate([random, np.array([0.0, -0.0, np.inf, -np.inf, np.nan], ty), *around])


def ldexp_cases(ty):
    """x, n and x 2^n. Half of the results are near the subnormals."""
    x, info, random = numbers(ty), ml_dtypes.finfo(ty), np.random.default_rng(1)
    anywhere = random.integers(-3 * info.maxexp, 3 * info.maxexp, len(x))
    tiny = info.minexp - np.frexp(widen(x))[1] - random.integers(-2, info.nmant + 3, len(x))
    n = np.where(np.arange(len(x)) % 2, anywhere, tiny).astype(np.int32)
    n[:2] = -(2**31), 2**31 - 1
    with np.errstate(all="ignore"):
        return x, n, narrow(np.ldexp(widen(x), n), ty)


def ulps(actual, true):
    """The greatest error. Where the rounded true value is not finite, the result must be that."""
    actual = np.asarray(actual)
    info, nearest = ml_dtypes.finfo(actual.dtype), narrow(true, actual.dtype)
    is_finite = np.isfinite(widen(nearest))
    assert_same(actual[~is_finite], nearest[~is_finite])
    actual, true = widen(actual[is_finite]), true[is_finite]
    exponent = np.where(true == 0, info.minexp, np.maximum(np.frexp(true)[1] - 1, info.minexp))
    return np.max(np.abs(np.ldexp(actual - true, info.nmant - exponent)))
