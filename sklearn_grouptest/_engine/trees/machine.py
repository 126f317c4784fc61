"""What Numba lacks: eight float64 values as one value, and a bit count.

Numba vectorises neither running sums nor searches for a maximum, which is all that a split search
does. These are plain LLVM vectors, so they compile for any processor. Each lane rounds exactly as
scalar code would: nothing is reordered or fused.

Numba's disk cache watches only the file of the function that Python calls. After editing any kernel
module, delete this folder's ``__pycache__``.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
LANE_NUMBERS = np.arange(float(WIDTH))

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
_UNCOUNTED: dict[str, Any] = {"no_cfunc_wrapper": True, "_nrt": False}
#: For functions that allocate arrays.
compiled: Callable[..., Any] = njit(**_OPTIONS)
#: For inner loops, which allocate nothing and so need no reference counts on their arguments.
inner: Callable[..., Any] = njit(**_OPTIONS, **_UNCOUNTED)

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)


class Lanes(types.Type):
    """Eight numbers, with + - * / and the comparisons > and >=."""


class Mask(types.Type):
    """Eight truth values, with &."""


_lanes, _mask = Lanes("Lanes"), Mask("Mask")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))
register_model(Mask)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLAGS))


def _define(symbol: Any, operand: Any, result: Any, method: str, *options: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: result if a == b == operand else None)
    lower_builtin(symbol, operand, operand)(
        lambda context, builder, signature, args: getattr(builder, method)(*options, *args)
    )


_define(operator.add, _lanes, _lanes, "fadd")
_define(operator.sub, _lanes, _lanes, "fsub")
_define(operator.mul, _lanes, _lanes, "fmul")
_define(operator.truediv, _lanes, _lanes, "fdiv")
_define(operator.gt, _lanes, _mask, "fcmp_ordered", ">")
_define(operator.ge, _lanes, _mask, "fcmp_ordered", ">=")
_define(operator.and_, _mask, _mask, "and_")


def _instruction(result: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for compiled code from ``emit(context, builder, kinds, *values)``."""

    def declare(_: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(context, builder, kinds, *cgutils.unpack_tuple(builder, args[0]))

        return result(types.StarArgTuple.from_types(kinds)), generate

    return intrinsic(declare)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, width: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    vector = ir.VectorType(context.get_data_type(kind.dtype), width)
    return builder.bitcast(first, vector.as_pointer()), vector


def _load(context: Any, builder: Any, kinds: Any, array: Any, at: Any) -> Any:
    pointer, vector = _address(context, builder, kinds[0], array, at, WIDTH)
    values = builder.load(pointer, align=1, typ=vector)
    if isinstance(kinds[0].dtype, types.Integer):
        return builder.sitofp(values, _DOUBLES)
    return values if vector == _DOUBLES else builder.fpext(values, _DOUBLES)


def _alternate(context: Any, builder: Any, kinds: Any, low: Any, high: Any, *, first: int) -> Any:
    picks = ir.VectorType(ir.IntType(32), WIDTH)(list(range(first, 2 * WIDTH, 2)))
    return builder.shuffle_vector(low, high, picks)


def _add_pair(context: Any, builder: Any, kinds: Any, array: Any, at: Any, *numbers: Any) -> Any:
    pointer, vector = _address(context, builder, kinds[0], array, at, 2)
    pair = vector(None)
    for lane, number in enumerate(numbers):
        number = context.cast(builder, number, kinds[2 + lane], types.float64)
        pair = builder.insert_element(pair, number, ir.IntType(32)(lane))
    builder.store(builder.fadd(builder.load(pointer, align=1, typ=vector), pair), pointer, align=1)
    return context.get_dummy_value()


def _spread(context: Any, builder: Any, kinds: Any, number: Any) -> Any:
    number = context.cast(builder, number, kinds[0], types.float64)
    first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _largest(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    kind = ir.FunctionType(ir.DoubleType(), [_DOUBLES])
    name = f"llvm.vector.reduce.fmax.v{WIDTH}f64"
    reduce = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(reduce, [values], fastmath=("nnan",))


def _any(context: Any, builder: Any, kinds: Any, flags: Any) -> Any:
    return cgutils.is_not_null(builder, builder.bitcast(flags, ir.IntType(WIDTH)))


#: ``load(array, at)``: eight entries of a contiguous array from a flat offset, without bounds check
load = _instruction(_lanes, _load)
#: ``evens(low, high)`` and ``odds(low, high)``: every other one of the sixteen numbers
evens = _instruction(_lanes, partial(_alternate, first=0))
odds = _instruction(_lanes, partial(_alternate, first=1))
#: ``add_pair(array, at, a, b)``: add to two neighbours in a float64 array in one step
add_pair = _instruction(types.none, _add_pair)
#: ``spread(number)``: the number in every lane
spread = _instruction(_lanes, _spread)
#: ``largest(lanes)``: the maximum of lanes that hold no NaN
largest = _instruction(types.float64, _largest)
#: ``any_lane(mask)``
any_lane = _instruction(types.boolean, _any)
#: ``where(mask, lanes, otherwise)``
where = _instruction(_lanes, lambda context, builder, kinds, *args: builder.select(*args))
#: ``count_bits(word)`` of a uint64
count_bits = _instruction(types.uint64, lambda context, builder, kinds, word: builder.ctpop(word))
