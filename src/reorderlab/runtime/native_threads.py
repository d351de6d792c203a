"""LLVM lowering of the thread operations of `intrinsics.py`, and of the launch of a team's job."""

import platform
import time
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.callconv import RETCODE_EXC, RETCODE_USEREXC
from numba.core.typing import signature
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from reorderlab.runtime.native import I32, I64, VOID, Buffer, define_statement, emit_call
from reorderlab.runtime.state import CAUSE_EXCEPTION, CAUSE_SIGNAL, FAILURE, POOL_STATE
from reorderlab.runtime.team import Team

JOB = ir.FunctionType(VOID, [I64, I64])
STATE = Buffer(types.int64, 1)
# Cached code refers to the state by this symbol, which each process binds to its own array.
STATE_SYMBOL = "reorderlab_pool_state"
binding.add_symbol(STATE_SYMBOL, POOL_STATE.ctypes.data)


def _define_query(return_type: Any, emit_body: Callable[..., Any], argument_count: int = 0) -> Any:
    """Return the signature and lowering of an intrinsic of `argument_count` integers.

    `emit_body` returns a C integer, which is cast to `return_type`.
    """

    def generate_code(context: Any, builder: Any, call_signature: Any, args: Any) -> Any:
        value = emit_body(builder, *args)
        return context.cast(
            builder, value, types.Integer.from_bitwidth(value.type.width), return_type
        )

    return return_type(*[types.int64] * argument_count), generate_code


@intrinsic
def get_pool_state(_: Any) -> Any:
    def generate_code(context: Any, builder: Any, call_signature: Any, args: Any) -> Any:
        array = context.make_array(STATE)(context, builder)
        words = context.get_c_value(builder, I64, STATE_SYMBOL)
        populate_array(array, words, [I64(len(POOL_STATE))], [I64(8)], 8, meminfo=None)
        return array._getvalue()

    return STATE(), generate_code


@intrinsic
def pause_cpu(_: Any) -> Any:
    on_x86 = platform.machine() == "x86_64"
    return define_statement(
        lambda builder: on_x86 and emit_call(builder, "llvm.x86.sse2.pause", VOID), 0
    )


@intrinsic
def sleep_briefly(_: Any) -> Any:
    return define_statement(lambda builder: emit_call(builder, "usleep", I32, I32(1)), 0)


@intrinsic
def yield_cpu(_: Any) -> Any:
    return define_statement(lambda builder: emit_call(builder, "sched_yield", I32), 0)


@intrinsic
def get_monotonic_ns(_: Any) -> Any:
    def emit_body(builder: Any) -> Any:
        timespec = cgutils.alloca_once(builder, ir.ArrayType(I64, 2))
        emit_call(builder, "clock_gettime", I32, I32(time.CLOCK_MONOTONIC), timespec)
        seconds, nanoseconds = cgutils.unpack_tuple(builder, builder.load(timespec))
        return builder.add(builder.mul(seconds, I64(10**9)), nanoseconds)

    return _define_query(types.int64, emit_body)


@intrinsic
def get_thread_id(_: Any) -> Any:
    return _define_query(types.int64, lambda builder: emit_call(builder, "pthread_self", I64))


@intrinsic
def acquire_lock(_: Any, address: Any, timeout_us: Any) -> Any:
    name = "PyThread_acquire_lock_timed"
    return _define_query(
        types.boolean, lambda builder, *args: emit_call(builder, name, I32, *args, I32(0)), 2
    )


@intrinsic
def release_lock(_: Any, address: Any) -> Any:
    return define_statement(
        lambda builder, lock: emit_call(builder, "PyThread_release_lock", VOID, lock), 1
    )


@intrinsic
def run_signal_handlers(_: Any) -> Any:
    def emit_body(builder: Any) -> Any:
        gil_state = emit_call(builder, "PyGILState_Ensure", I32)
        status = emit_call(builder, "PyErr_CheckSignals", I32)
        emit_call(builder, "PyGILState_Release", VOID, gil_state)
        return status

    return _define_query(types.boolean, emit_body)


@intrinsic
def raise_pending_exception(_: Any) -> Any:
    def generate_code(context: Any, builder: Any, call_signature: Any, args: Any) -> None:
        context.call_conv.return_exc(builder)
        builder.position_at_end(builder.append_basic_block("unreachable"))

    return types.none(), generate_code


@intrinsic
def run_job(_: Any, function: Any, frame: Any, rank: Any) -> Any:
    return define_statement(
        lambda b, job, *args: b.call(b.inttoptr(job, JOB.as_pointer()), args), 3
    )


@intrinsic(prefer_literal=True)
def launch_job(
    typing: Any, dispatcher: Any, body: Any, state: Any, size: Any, arguments: Any
) -> Any:
    """Pack `body(team, *arguments)` as a job, run it by `dispatcher`, and return rank 0's result.

    An exception of any thread or signal handler is raised once all threads have stopped.
    """
    team_type = types.NamedTuple([types.int64, types.int64, state], Team)
    argument_types = [types.unliteral(argument_type) for argument_type in arguments]
    body_signature = typing.resolve_function_type(body, (team_type, *argument_types), {})
    dispatcher_signature = typing.resolve_function_type(
        dispatcher, (state, size, types.intp, types.intp), {}
    )
    body_code = body.dispatcher.overloads[body_signature.args]

    def generate_code(context: Any, builder: Any, call_signature: Any, args: Any) -> Any:
        context.add_linking_libs([body_code.library])
        # The frame is (result, exception, state, size, arguments), on the caller's stack.
        result = context.get_constant_null(body_signature.return_type)
        exception = context.call_conv.get_function_type(types.none, ()).args[1].pointee(None)
        packed = cgutils.make_anonymous_struct(builder, [result, exception, *args[2:]])
        frame = cgutils.alloca_once_value(builder, packed)

        # Each thread calls `job(frame, rank)`, which records a result or the first failure.
        job = ir.Function(builder.module, JOB, "job")
        job.linkage = "internal"
        job.attributes.add("noinline")
        job_builder = ir.IRBuilder(job.append_basic_block())
        job_frame, rank = job_builder.inttoptr(job.args[0], frame.type), job.args[1]
        team_state, team_size, packed_values = cgutils.unpack_tuple(
            job_builder, job_builder.load(job_frame), 5
        )[2:]
        values = [
            # A bool is passed as a constant, so that LLVM eliminates the dead branch.
            context.get_constant(types.boolean, argument_type.literal_value)
            if isinstance(argument_type, types.BooleanLiteral)
            else job_builder.extract_value(packed_values, position)
            for position, argument_type in enumerate(arguments)
        ]
        status, returned = context.call_internal_no_propagate(
            job_builder,
            body_code.fndesc,
            body_signature,
            [context.make_tuple(job_builder, team_type, [rank, team_size, team_state]), *values],
        )
        with cgutils.if_unlikely(job_builder, status.is_error):
            flags = context.make_array(state)(context, job_builder, team_state).data
            cause = job_builder.select(
                status.is_python_exc, I64(CAUSE_SIGNAL), I64(CAUSE_EXCEPTION)
            )
            previous_cause = job_builder.atomic_rmw(
                "max", job_builder.gep(flags, [I64(FAILURE)]), cause, "acq_rel"
            )
            with job_builder.if_then(cgutils.is_null(job_builder, previous_cause)):
                job_builder.store(
                    status.excinfoptr, cgutils.gep_inbounds(job_builder, job_frame, 0, 1)
                )
        with job_builder.if_then(job_builder.icmp_signed("==", rank, I64(0))):
            job_builder.store(returned, cgutils.gep_inbounds(job_builder, job_frame, 0, 0))
        job_builder.ret_void()

        addresses = [builder.ptrtoint(job, I64), builder.ptrtoint(frame, I64)]
        failure = context.get_function(dispatcher, dispatcher_signature)(
            builder, [*args[2:4], *addresses]
        )
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, failure)):
            code = builder.select(
                builder.icmp_signed("==", failure, I64(CAUSE_SIGNAL)), RETCODE_EXC, RETCODE_USEREXC
            )
            exception_info = builder.load(cgutils.gep_inbounds(builder, frame, 0, 1))
            status = context.call_conv._get_return_status(builder, code, exception_info)
            context.call_conv.return_status_propagate(builder, status)
        return builder.load(cgutils.gep_inbounds(builder, frame, 0, 0))

    return signature(
        body_signature.return_type, dispatcher, body, state, size, arguments
    ), generate_code
