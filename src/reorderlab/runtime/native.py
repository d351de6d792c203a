"""LLVM lowering of the templates' array type, and of the data operations of `intrinsics.py`."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import ArrayModel
from numba.extending import intrinsic, lower_builtin, register_model
from numba.np import arrayobj

from reorderlab.runtime.intrinsics import LANES

I32, I64, VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
BYTE_POINTER = ir.IntType(8).as_pointer()


class Buffer(types.Array):
    """An array type without negative indices, which saves a wraparound test at every access."""

    def __init__(self, dtype: Any, ndim: int, layout: str = "C") -> None:
        super().__init__(dtype, ndim, layout, name=f"buffer({dtype}, {ndim}d, {layout})")

    def copy(self, dtype: Any = None, ndim: Any = None, layout: Any = None, **_: Any) -> Buffer:
        ndim = self.ndim if ndim is None else ndim
        return Buffer(dtype or self.dtype, ndim, layout or self.layout)

    @property
    def mangling_args(self) -> Any:
        return "Buffer", [self.dtype, self.ndim, self.layout]


register_model(Buffer)(ArrayModel)


def _get_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Return the address of `args[0][args[1]]`. Missing trailing indices are 0."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        typed_indices = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
        index = [
            context.cast(builder, value, source, types.intp) for value, source in typed_indices
        ]
    else:
        index = [context.cast(builder, args[1], index_type, types.intp)]
    index += [I64(0)] * (array_type.ndim - len(index))
    return cgutils.get_item_pointer(context, builder, array_type, array, index, wraparound=False)


def _is_scalar_access(signature: Any) -> bool:
    array_type, index = signature.args[:2]
    parts = index if isinstance(index, types.BaseTuple) else [index]
    return len(parts) == array_type.ndim and all(isinstance(part, types.Integer) for part in parts)


@lower_builtin(operator.getitem, Buffer, types.Integer)
@lower_builtin(operator.getitem, Buffer, types.BaseTuple)
def _lower_getitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if _is_scalar_access(signature):
        address = _get_address(context, builder, signature, args)
        return arrayobj.load_item(context, builder, signature.args[0], address)
    if isinstance(signature.args[1], types.Integer):
        return arrayobj.getitem_arraynd_intp(context, builder, signature, args)
    return arrayobj.getitem_array_tuple(context, builder, signature, args)


@lower_builtin(operator.setitem, Buffer, types.Any, types.Any)
def _lower_setitem(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if not _is_scalar_access(signature):
        return arrayobj.setitem_array(context, builder, signature, args)
    value = context.cast(builder, args[2], signature.args[2], signature.args[0].dtype)
    arrayobj.store_item(
        context, builder, signature.args[0], value, _get_address(context, builder, signature, args)
    )
    return context.get_dummy_value()


def emit_call(builder: Any, name: str, return_type: Any, *args: Any) -> Any:
    """Emit a call of the C function or LLVM intrinsic `name` with `args`."""
    function_type = ir.FunctionType(return_type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


@intrinsic
def atomic_load(_: Any, array: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _get_address(context, builder, signature, args)
        return builder.load_atomic(address, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, index), generate_code


@intrinsic
def atomic_store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _get_address(context, builder, signature, args)
        builder.store_atomic(args[2], address, "release", array.dtype.bitwidth // 8)

    return types.none(array, index, array.dtype), generate_code


@intrinsic
def compare_and_swap(_: Any, array: Any, index: Any, expected: Any, desired: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = ir.IntType(array.dtype.bitwidth)
        address = builder.bitcast(
            _get_address(context, builder, signature, args), bits.as_pointer()
        )
        old, new = (builder.bitcast(value, bits) for value in args[2:])
        return builder.extract_value(builder.cmpxchg(address, old, new, "acq_rel", "acquire"), 1)

    return types.boolean(array, index, array.dtype, array.dtype), generate_code


@intrinsic
def fetch_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        previous = builder.atomic_rmw(
            "add", _get_address(context, builder, signature, args), args[2], "acq_rel"
        )
        return context.cast(builder, previous, array.dtype, types.int64)

    return types.int64(array, index, array.dtype), generate_code


def _define_prefetch(for_write: int, locality: int = 3) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_get_address(context, builder, signature, args), BYTE_POINTER)
        emit_call(builder, "llvm.prefetch.p0", VOID, address, I32(for_write), I32(locality), I32(1))

    return intrinsic(lambda _, array, index: (types.none(array, index), generate_code))


prefetch, prefetch_for_write = _define_prefetch(0), _define_prefetch(1)
prefetch_once = _define_prefetch(0, locality=0)


def define_statement(emit_body: Callable[..., Any], argument_count: int) -> Any:
    """Return the signature and lowering of a void intrinsic of `argument_count` integers."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_body(builder, *args)

    return types.none(*[types.int64] * argument_count), generate_code


@intrinsic
def disable_unrolling(_: Any) -> Any:
    def emit_body(builder: Any) -> None:
        # LLVM gives no remainder loop to a loop that holds a convergent call, even an empty one.
        empty_assembly = ir.InlineAsm(ir.FunctionType(VOID, []), "", "", side_effect=True)
        builder.call(empty_assembly, [], attrs=["convergent", "nounwind"])

    return define_statement(emit_body, 0)


@intrinsic
def disable_inlining(_: Any) -> Any:
    def emit_body(builder: Any) -> None:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")

    return define_statement(emit_body, 0)


@intrinsic
def select(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    common = typing.unify_types(if_true, if_false)
    return common(types.boolean, common, common), generate_code


@intrinsic
def count_trailing_zeros(_: Any, word: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), generate_code


def _get_vector_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """Return a pointer to the vector of LANES entries from `array[index]`."""
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(array_type.dtype), LANES).as_pointer()
    )


def _broadcast_value(builder: Any, value: Any) -> Any:
    """Return a vector with the int32 `value` in every lane."""
    zeros = ir.VectorType(I32, LANES)([0] * LANES)
    return builder.shuffle_vector(builder.insert_element(zeros, value, I32(0)), zeros, zeros)


@intrinsic
def copy_lanes(_: Any, source: Any, first: Any, last: Any, target: Any, target_index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        count = emit_call(builder, "llvm.smin.i64", I64, builder.sub(args[2], args[1]), I64(LANES))
        lanes = ir.VectorType(I32, LANES)(list(range(LANES)))
        lane_mask = builder.icmp_signed(
            "<", lanes, _broadcast_value(builder, builder.trunc(count, I32))
        )
        bits = ir.VectorType(ir.IntType(source.dtype.bitwidth), LANES)
        source_pointer, target_pointer = (
            builder.bitcast(
                _get_vector_pointer(context, builder, source, *operands), bits.as_pointer()
            )
            for operands in (args[:2], args[3:])
        )
        load_name = f"llvm.masked.load.v{LANES}{bits.element}.p0"
        builder.store(
            emit_call(builder, load_name, bits, source_pointer, I32(1), lane_mask, bits(None)),
            target_pointer,
            align=1,
        )

    return types.none(source, types.int64, types.int64, source, types.int64), generate_code


@intrinsic
def count_smaller(_: Any, keys: Any, length: Any, start: Any, counts: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source = context.make_array(keys)(context, builder, args[0]).data
        block = builder.load(_get_vector_pointer(context, builder, keys, args[0], args[2]), align=4)
        last = builder.sub(args[1], I64(1))

        def count_among_four(first: Any, padded: bool) -> Any:
            ones = []
            for step in range(4):
                index = builder.add(first, I64(step))
                key = builder.load(builder.gep(source, [index]))
                if padded:
                    key = builder.select(
                        builder.icmp_signed("<=", index, last), key, I32(2**31 - 1)
                    )
                smaller = builder.icmp_signed("<", _broadcast_value(builder, key), block)
                ones.append(builder.zext(smaller, block.type))
            return builder.add(builder.add(*ones[:2]), builder.add(*ones[2:]))

        # Padding to a multiple of four leaves a short row no branch to mispredict.
        tail_start = builder.and_(last, I64(-4))
        total = cgutils.alloca_once_value(builder, count_among_four(tail_start, padded=True))
        with cgutils.for_range_slice(builder, I64(0), tail_start, I64(4)) as (first, _):
            builder.store(builder.add(builder.load(total), count_among_four(first, False)), total)
        target = _get_vector_pointer(context, builder, counts, args[3], args[2])
        builder.store(builder.load(total), target, align=4)

    assert keys.dtype == counts.dtype == types.int32
    return types.none(keys, types.int64, types.int64, counts), generate_code
