"""LLVM lowering of `values.py`."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import ArrayModel, TupleModel
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_cast, overload, register_model
from numba.np import arrayobj

from reorderlab.runtime.native import Buffer
from reorderlab.runtime.values import get_record_class


class RegisterRecord(types.NamedTuple):
    """A record in registers. It unifies with a tuple, since an operator may return either."""

    def unify(self, typing: Any, other: Any) -> Any:
        if not (isinstance(other, types.BaseTuple) and len(other) == len(self)):
            return None
        common = [typing.unify_pairs(*pair) for pair in zip(self, other, strict=True)]
        return None if None in common else types.Tuple(common)

    def can_convert_to(self, typing: Any, other: Any) -> Any:
        return Conversion.safe if self.unify(typing, other) == other else None


class RecordBuffer(Buffer):
    """An array of records, with the `literal_type` that Numba needs to prune `values is None`.

    The branch in `loops.get_entry` must be pruned, as a record and a number have no common type.
    """

    @property
    def literal_type(self) -> RecordBuffer:
        return self


register_model(RegisterRecord)(TupleModel)
register_model(RecordBuffer)(ArrayModel)


@overload(operator.getitem, prefer_literal=True, jit_options={"forceinline": True})
def _overload_field_access(record: Any, name: Any) -> Any:
    if not (isinstance(record, RegisterRecord) and isinstance(name, types.StringLiteral)):
        return None
    position = record.fields.index(name.literal_value)

    def get_field(record: Any, name: Any) -> Any:
        return record[position]

    return get_field


def _get_register_type(value_type: Any) -> Any:
    if not isinstance(value_type, types.Record):
        return value_type
    names = tuple(value_type.fields)
    return RegisterRecord([value_type.typeof(name) for name in names], get_record_class(names))


def _get_field_addresses(context: Any, builder: Any, value_type: Any, record: Any) -> list[Any]:
    return [
        cgutils.get_record_member(builder, record, field.offset, context.get_data_type(field.type))
        for field in value_type.fields.values()
    ]


@lower_cast(RegisterRecord, types.BaseTuple)
def _emit_cast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """Emit the cast of `value` from the type `source` to `target`, as `values.convert_value`."""
    if isinstance(target, types.BaseTuple):
        if isinstance(source, types.Record):
            addresses, source = (
                _get_field_addresses(context, builder, source, value),
                _get_register_type(source),
            )
            pairs = zip(source, addresses, strict=True)
            parts = [
                context.unpack_value(builder, value_type, address, align=1)
                for value_type, address in pairs
            ]
        else:
            parts = cgutils.unpack_tuple(builder, value, len(source))
        fields = zip(source, target, parts, strict=True)
        return context.make_tuple(
            builder, target, [_emit_cast(context, builder, *field) for field in fields]
        )
    if isinstance(source, types.Float) and isinstance(target, types.Integer):
        sign = "s" if target.signed else "u"
        name = f"llvm.fpto{sign}i.sat.i{target.bitwidth}.f{source.bitwidth}"
        value_type = ir.FunctionType(ir.IntType(target.bitwidth), [value.type])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, value_type, name), [value]
        )
    return context.cast(builder, value, source, target)


@intrinsic
def convert_value(_: Any, value: Any, dtype: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _emit_cast(context, builder, value, signature.return_type, args[0])

    return _get_register_type(dtype.dtype)(value, dtype), generate_code


@intrinsic
def store_value(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        if not isinstance(array.dtype, types.Record):
            arrayobj.store_item(context, builder, array, args[2], address)
            return
        parts = cgutils.unpack_tuple(builder, args[2])
        addresses = _get_field_addresses(context, builder, array.dtype, address)
        for value_type, part, field_address in zip(
            signature.args[2], parts, addresses, strict=True
        ):
            context.pack_value(builder, value_type, part, field_address, align=1)

    return types.none(array, types.int64, _get_register_type(array.dtype)), generate_code
