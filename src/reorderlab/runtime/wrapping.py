"""A Numba pipeline for operators, in which 64-bit integers overflow as NumPy's do.

Numba leaves signed overflow and long shifts undefined, and LLVM optimises as if neither happened.
"""

import operator
from typing import Any

from numba import types
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _WrappingLower(Lower):
    def lower_binop(self, result_type: Any, expression: Any, operation: Any) -> Any:
        result = super().lower_binop(result_type, expression, operation)
        if result_type not in (types.int64, types.uint64):
            return result
        builder, word_type = self.builder, result.type

        def load_operand(name: str) -> Any:
            return self.context.cast(builder, self.loadvar(name), self.typeof(name), result_type)

        if operation in (operator.lshift, operator.ilshift, operator.rshift, operator.irshift):
            keeps_sign = result_type.signed and operation in (operator.rshift, operator.irshift)
            shifted_out = (
                builder.ashr(load_operand(expression.lhs.name), word_type(63))
                if keeps_sign
                else word_type(0)
            )
            is_out_of_range = builder.icmp_unsigned(
                ">=", load_operand(expression.rhs.name), word_type(64)
            )
            return builder.select(is_out_of_range, shifted_out, result)
        if result_type.signed and operation in (operator.floordiv, operator.ifloordiv):
            is_negation = builder.icmp_signed(
                "==", load_operand(expression.rhs.name), word_type(-1)
            )
            return builder.select(
                is_negation, builder.neg(load_operand(expression.lhs.name)), result
            )
        return result

    def pre_lower(self) -> None:
        if any(
            isinstance(value_type, types.NumpyFlatType)
            for value_type in self.fndesc.typemap.values()
        ):
            raise NotImplementedError("Numba does not check the bounds of `flat`")
        super().pre_lower()

    def post_lower(self) -> None:
        for block in self.function.blocks:
            for instruction in block.instructions:
                if "nsw" in instruction.flags:
                    instruction.flags.remove("nsw")
        super().post_lower()


@register_pass(mutates_CFG=True, analysis_only=False)
class _WrappingLowering(NativeLowering):
    _name = "reorderlab_wrapping_lowering"
    lowering_class = _WrappingLower


class WrappingCompiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_WrappingLowering if step is NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
