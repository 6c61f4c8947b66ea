"""NumPy arrays to and from the extension's values."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Code, Error

if TYPE_CHECKING:
    from ._native import Value

Array = NDArray[Any]

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMBERS = ["bool", "float16", "float32", "float64", "complex64", "complex128", *_INTEGERS]
_DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(name) for name in _NUMBERS}
_DTYPES |= {"q" + name: np.dtype(name) for name in ("int8", "int16", "int32", "uint8", "uint16")}


def _numpy_dtype(name: str) -> np.dtype[Any]:
    if name in _DTYPES:
        return _DTYPES[name]
    if name != "bfloat16":
        raise Error(Code.UNIMPLEMENTED, f"a {name} tensor cannot be a NumPy array")
    try:
        dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        raise Error(Code.UNIMPLEMENTED, "bfloat16 needs the package ml_dtypes") from None
    return dtype


def _strings(given: Any) -> Value:
    # As objects, since NumPy's own string types drop trailing NULs.
    array = np.asarray(given, dtype=object)
    strings = array.ravel().tolist()
    for kind in set(map(type, strings)):
        if not issubclass(kind, str | bytes):
            raise TypeError(f"expected str or bytes, found {kind.__name__}")
    return "string", array.shape, strings


def _cast(array: Array, dtype: np.dtype[Any]) -> Array:
    """Floats may round. Nothing else may change a value."""
    if array.size == 0 or array.dtype == dtype:
        return array.astype(dtype, copy=False)
    if array.dtype.kind in "iu" and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        for value in int(array.min()), int(array.max()):
            if not limits.min <= value <= limits.max:
                raise ValueError(f"{value} does not fit {dtype}")
    elif not np.can_cast(array.dtype, np.float32 if dtype.kind == "V" else dtype, "same_kind"):
        raise TypeError(f"expected {dtype}, found {array.dtype}")
    return array.astype(dtype)


def to_value(given: Any, dtype: str | None) -> Value:
    """Raises TypeError or ValueError. Without a dtype, the array's own counts."""
    if type(given) is np.ndarray and given.dtype is _DTYPES.get(dtype or ""):
        flags = given.flags
        if flags.c_contiguous and flags.aligned:
            return dtype or "", given.shape, given
    if dtype == "string":
        return _strings(given)
    only_dlpack = hasattr(given, "__dlpack__") and not hasattr(given, "__array__")
    array = np.from_dlpack(given) if only_dlpack else np.asarray(given)
    if dtype is None and array.dtype.kind in "OSTU":
        return _strings(given)
    dtype = dtype or array.dtype.name
    return (
        dtype,
        array.shape,
        np.require(_cast(array, _numpy_dtype(dtype)), requirements=("C", "A")),
    )


def from_value(value: Value) -> Array:
    dtype, shape, elements = value
    if dtype == "string":
        return np.array(elements, dtype=object).reshape(shape)
    return np.ndarray(shape, _numpy_dtype(dtype), elements)
