"""Vectors of 16 float32 lanes for kernels, reached as `tastebridge.core.kernels.lanes`.

LLVM lowers them to whatever the processor has. Unlike auto-vectorised loops they fix the order of every sum, and one
compiled kernel is fast for any number of factors. Offsets count elements of a C-ordered array and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from tastebridge.core.kernels.layout import LANES

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("float32x16")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from a function that emits its instructions. A parameter of None is a float32 array."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            kinds = [actual if wanted is None else wanted for wanted, actual in zip(parameters, given, strict=True)]
            if any(
                isinstance(kind, types.Array) and (kind.dtype, kind.layout) != (types.float32, "C") for kind in kinds
            ):
                return None

            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                operands = [
                    context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                    for kind, value in zip(kinds, values, strict=True)
                ]
                emitted = emit(builder, *operands)
                return context.get_dummy_value() if result is types.void else emitted

            return result(*kinds), generate

        # numba reads the number of arguments from the signature.
        by_arity: list[Callable[..., Any]] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        ]
        return intrinsic(by_arity[len(parameters) - 1])

    return define


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _address(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, offset: Any) -> Any:
    """From an array of float32, or of int8, whose numbers are converted."""
    if array.layout != "C" or array.dtype not in (types.float32, types.int8):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        loaded = builder.load(builder.bitcast(first, stored.as_pointer()), align=array.dtype.bitwidth // 8)
        return builder.sitofp(loaded, _VECTOR) if array.dtype == types.int8 else loaded

    return _LANES(array, types.intp), generate


@_operation(types.void, None, types.intp, _LANES)
def store(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, _address(builder, data, offset), align=4)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Starts to fetch a cell of an array of any type. An offset outside the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cell = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        address = builder.bitcast(cell, cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@_operation(types.void, None, types.intp, types.UniTuple(types.float32, 4))
def add_four(builder: Any, data: Any, offset: Any, numbers: Any) -> None:
    """Adds a tuple of four numbers to as many neighbouring cells, in one instruction."""
    four = ir.VectorType(ir.FloatType(), 4)(ir.Undefined)
    for lane in range(4):
        four = builder.insert_element(four, builder.extract_value(numbers, lane), _INT(lane))
    address = builder.bitcast(builder.gep(data, [offset]), four.type.as_pointer())
    builder.store(builder.fadd(builder.load(address, align=4), four), address, align=4)


def _splat(builder: Any, value: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), value, _INT(0)), [0] * LANES)


splat = _operation(_LANES, types.float32)(_splat)


@_operation(_LANES, None, types.intp)
def splat_from(builder: Any, data: Any, offset: Any) -> Any:
    return _splat(builder, builder.load(builder.gep(data, [offset])))


@_operation(_LANES, _LANES, _LANES, _LANES)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, a, b, c)


@_operation(types.float32, types.float32, types.float32, types.float32)
def multiply_add_one(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Rounds exactly as one lane of `multiply_add` does."""
    return _call(builder, "llvm.fmuladd.f32", ir.FloatType(), a, b, c)


@_operation(_LANES, _LANES, _LANES)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_LANES, _LANES)
def root(builder: Any, vector: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", _VECTOR, vector)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def rotated(_: Any, vector: Any, steps: Any) -> Any:
    """Lane `i` takes the value of lane `(i + steps) % LANES`. `steps` must be a constant."""
    order = [(lane + steps.literal_value) % LANES for lane in range(LANES)]
    return _LANES(vector, steps), lambda context, builder, signature, values: _shuffle(builder, values[0], order)


@_operation(types.float32, _LANES)
def total(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) >= 1:
        low, high = (_shuffle(builder, vector, list(range(start, start + half))) for start in (0, half))
        vector = builder.fadd(low, high)
    return builder.extract_element(vector, _INT(0))


@intrinsic  # type: ignore[untyped-decorator]
def fit_one_register(_: Any) -> Any:
    """Whether the processor that the kernel is compiled for has AVX-512: 32 registers, each of LANES numbers."""

    def generate(context: Any, *_: Any) -> Any:
        return context.get_constant(types.boolean, "+avx512f" in context.codegen().magic_tuple()[2])

    return types.boolean(), generate


def _at_least(builder: Any, a: Any, b: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">=", a, b), ir.IntType(LANES)), _INT)


@_operation(types.boolean, _LANES, _LANES)
def any_at_least(builder: Any, a: Any, b: Any) -> Any:
    return builder.icmp_unsigned("!=", _at_least(builder, a, b), _INT(0))


@_operation(types.int32, _LANES, _LANES)
def count_at_least(builder: Any, a: Any, b: Any) -> Any:
    return builder.ctpop(_at_least(builder, a, b))


which_at_least = _operation(types.int32, _LANES, _LANES)(_at_least)
"""A bit for each lane in which the first is at least the second."""


@_operation(types.int64, types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return builder.cttz(bits, ir.IntType(1)(True))


def _define_operator(python_operator: Any, instruction: str) -> None:
    apply = _operation(_LANES, _LANES, _LANES)(lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
