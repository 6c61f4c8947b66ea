"""Runs TensorFlow programs on NumPy arrays.

model = tfrt_fallback.load("half_plus_two")
model(x=[1, 2, 5])["y"]
"""

from ._errors import Code, Error
from ._model import Model, Runtime, load
from ._native import version as __version__
from ._signature import Port, Signature

__all__ = ["Code", "Error", "Model", "Port", "Runtime", "Signature", "__version__", "load"]
