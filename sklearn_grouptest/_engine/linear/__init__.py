"""Kernels for linear models and the steps that usually precede them."""

from .batch import LinearKernel
from .stand_ins import stand_in

__all__ = ["LinearKernel", "stand_in"]
