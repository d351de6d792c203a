"""Compilation of a request to machine code, and serialisation of that code."""

import pickle
import warnings
from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from reorderlab.runtime import native, native_threads, native_values
from reorderlab.runtime.fingerprints import (
    INTRINSIC_MODULES,
    get_fingerprint,
    is_from_standard_module,
    is_package_function,
    list_attribute_names,
    list_global_names,
    unwrap_value,
)
from reorderlab.runtime.keys import COMPILER_FLAGS, Request, is_constant_argument
from reorderlab.runtime.wrapping import WrappingCompiler

_NATIVE_INTRINSICS = vars(native) | vars(native_threads) | vars(native_values)
_OPERATOR_MODULES = ("reorderlab.runtime.operators", "reorderlab.jit.binding")
_inline_functions: dict[str, Any] = {}


def generate_source(request: Request) -> str:
    """Return the source of an entry point that calls the template with its constant arguments."""
    names = request.parameters
    # A constant is read from the module's globals, so its parameter must not shadow it.
    parameters = ", ".join(
        f"_{name}" if is_constant_argument(argument) else name
        for name, argument in zip(names, request.arguments, strict=True)
    )
    arguments = ", ".join(names)
    if request.dispatcher:
        parameters = f"__state, __size, {parameters}"
        call = f"__launch(__dispatcher, __template, __state, __size, ({arguments},))"
    else:
        call = f"__template({arguments})"
    return f'"""{request.key}"""\n\n\ndef {request.entry_name}({parameters}):\n    return {call}\n'


def _make_inlinable(value: Any, caller: FunctionType | None = None) -> Any:
    """Return `value` with each Python function replaced by its intrinsic or its Numba copy.

    A user's module is reduced to the attributes that the function `caller` may read.
    """
    value = unwrap_value(value)
    if isinstance(value, ModuleType) and not is_from_standard_module(value):
        assert caller is not None
        module = ModuleType(value.__name__)
        for name in list_attribute_names(caller, value):
            setattr(module, name, _make_inlinable(getattr(value, name), caller))
        return module
    if not isinstance(value, FunctionType):
        return value
    if value.__module__ in INTRINSIC_MODULES:
        return _NATIVE_INTRINSICS[value.__name__]
    digest = get_fingerprint(value).digest
    if digest not in _inline_functions:
        _inline_functions[digest] = _create_inline_function(value, digest)
    return _inline_functions[digest]


def _create_inline_function(function: FunctionType, digest: str) -> Any:
    """Return a Numba copy of `function` whose globals and closure cells are inlinable too."""
    scope = {
        name: _make_inlinable(function.__globals__[name], function)
        for name in list_global_names(function)
    }
    cells = tuple(
        CellType(_make_inlinable(cell.cell_contents, function))
        for cell in function.__closure__ or ()
    )
    copy = FunctionType(function.__code__, scope | {"__name__": __name__}, closure=cells)
    copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    # All entries in a process share one symbol table, so the name must identify the definition.
    copy.__qualname__ = f"{function.__name__.strip('<>')}_{digest[:32]}"
    is_user_function = not is_package_function(function)
    # The package's loops keep Numba's overflow rules, under which their indexing is faster.
    wraps_on_overflow = is_user_function or function.__module__ in _OPERATOR_MODULES
    return numba.njit(
        copy,
        pipeline_class=WrappingCompiler if wraps_on_overflow else None,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        boundscheck=is_user_function,
        **COMPILER_FLAGS,
    )


def _get_numba_type(argument: Any) -> Any:
    if is_constant_argument(argument):
        return numba.types.none
    if isinstance(argument, np.ndarray):
        buffer_type = native_values.RecordBuffer if argument.dtype.names else native.Buffer
        return buffer_type(numba.from_dtype(argument.dtype), argument.ndim)
    if isinstance(argument, tuple):
        return numba.types.BaseTuple.from_types(
            list(map(_get_numba_type, argument)), type(argument)
        )
    return numba.types.int64 if type(argument) is int else numba.typeof(argument)


def compile_request(request: Request, source: str, filename: str) -> bytes:
    """Compile the entry point `source` for the arguments of `request`; return it serialised."""
    pairs = zip(request.parameters, request.arguments, strict=True)
    scope = {
        name: _make_inlinable(argument)
        for name, argument in pairs
        if is_constant_argument(argument)
    }
    scope |= {
        "__name__": __name__,
        "__template": _make_inlinable(request.template.function),
        "__dispatcher": _make_inlinable(request.dispatcher),
        "__launch": native_threads.launch_job,
    }
    exec(compile(source, filename, "exec"), scope)
    team_types = [native_threads.STATE, numba.types.int64] if request.dispatcher else []
    signature = (*team_types, *map(_get_numba_type, request.arguments))
    entry = numba.njit(scope[request.entry_name], no_cfunc_wrapper=True, **COMPILER_FLAGS)
    with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
        entry.compile(signature)
    return serialize.dumps(entry.overloads[signature]._reduce())


def load_entry_point(code: bytes) -> Callable[..., Any]:
    """Deserialise `code`. The returned function does not check the types of its arguments."""
    with global_compiler_lock:
        return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(code)).entry_point
