"""The cache key of a specialisation: it includes the arguments' types, and not their values."""

import hashlib
import json
import platform
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
lazy import llvmlite
lazy import numba
lazy from numba.core.registry import cpu_target

from reorderlab.runtime.fingerprints import Fingerprint, get_fingerprint

COMPILER_FLAGS = {"nogil": True, "error_model": "numpy", "fastmath": False, "_nrt": False}
# These files determine the machine code, but no fingerprint reaches them.
LOWERING_FILES = (
    "compiler.py",
    "native.py",
    "native_threads.py",
    "native_values.py",
    "state.py",
    "wrapping.py",
)


def is_constant_argument(argument: Any) -> bool:
    """Return True if `argument` becomes a compile-time constant: None, a bool or a function."""
    return argument is None or type(argument) is bool or callable(argument)


def get_signature(arguments: tuple[Any, ...]) -> tuple[Hashable, ...]:
    """Return the types and constants of `arguments`, as a hashable. This runs at every call."""
    signature: list[Any] = []
    for argument in arguments:
        argument_type = type(argument)
        if argument is None or argument_type is bool:
            signature.append(argument)
        elif argument_type is int or argument_type is float:
            signature.append(argument_type)
        elif argument_type is FunctionType:
            signature.append(get_fingerprint(argument).digest)
        elif issubclass(argument_type, np.ndarray):
            flags = argument.flags
            if not (flags.c_contiguous and flags.aligned):
                raise TypeError("a template takes only contiguous, aligned arrays")
            signature.append((argument.dtype, argument.ndim))
        elif issubclass(argument_type, tuple) and hasattr(argument_type, "_fields"):
            signature.append((argument_type, get_signature(argument)))
        elif issubclass(argument_type, np.generic):
            signature.append((argument.dtype, None))
        elif callable(argument):
            signature.append(get_fingerprint(argument).digest)
        else:
            raise TypeError(f"a template cannot take a {argument_type.__name__}")
    return tuple(signature)


@cache
def describe_toolchain() -> dict[str, Any]:
    """Return the versions, flags and CPU features that determine the generated machine code."""
    triple, cpu, features = cpu_target.target_context.codegen().magic_tuple()
    settings = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX")
    directory = Path(__file__).parent
    lowering = b"".join((directory / name).read_bytes() for name in LOWERING_FILES)
    return {
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "numba": numba.__version__,
        "llvmlite": llvmlite.__version__,
        "numpy": np.__version__,
        "flags": COMPILER_FLAGS | {name: repr(getattr(numba.config, name)) for name in settings},
        "target": triple,
        "cpu": cpu,
        "cpu_features": hashlib.sha256(features.encode()).hexdigest(),
        "lowering": hashlib.sha256(lowering).hexdigest(),
    }


def _describe_argument(argument: Any) -> str:
    if isinstance(argument, np.ndarray):
        return f"{argument.dtype}[{', '.join(':' * argument.ndim)}]"
    if callable(argument):
        fingerprint = get_fingerprint(argument)
        return f"{fingerprint.name} #{fingerprint.digest}"
    if is_constant_argument(argument):
        return repr(argument)
    if isinstance(argument, tuple):
        argument_type: Any = type(argument)
        fields = zip(argument_type._fields, map(_describe_argument, argument), strict=True)
        field_text = ", ".join(map("=".join, fields))
        return f"{argument_type.__module__}.{argument_type.__name__}({field_text})"
    return str(argument.dtype) if isinstance(argument, np.generic) else type(argument).__name__


def _reject_constant_fields(arguments: tuple[Any, ...]) -> None:
    for fields in (argument for argument in arguments if isinstance(argument, tuple)):
        if any(field is not None and is_constant_argument(field) for field in fields):
            raise TypeError(
                "a bool or function is a compile-time constant, so it cannot be a field"
            )
        _reject_constant_fields(fields)


@dataclass(frozen=True)
class Request:
    """A call of `template` with `arguments` that has missed the in-memory table."""

    template: Fingerprint
    dispatcher: Callable[..., Any] | None
    """The function that distributes a team template to its threads; None for a plain one."""
    arguments: tuple[Any, ...]

    def __post_init__(self) -> None:
        _reject_constant_fields(self.arguments)

    @property
    def parameters(self) -> list[str]:
        code = self.template.function.__code__
        return list(code.co_varnames[bool(self.dispatcher) : code.co_argcount])

    @property
    def operators(self) -> list[Fingerprint]:
        return [get_fingerprint(argument) for argument in self.arguments if callable(argument)]

    @cached_property
    def key(self) -> str:
        descriptions = dict(
            zip(self.parameters, map(_describe_argument, self.arguments), strict=True)
        )
        return json.dumps(
            {
                "template": self.template.name,
                "definition": self.template.digest,
                "team": self.dispatcher and get_fingerprint(self.dispatcher).digest,
                "arguments": descriptions,
                "toolchain": describe_toolchain(),
            },
            indent=1,
        )

    @cached_property
    def entry_name(self) -> str:
        digest = hashlib.sha256(self.key.encode()).hexdigest()
        return f"{self.template.name.strip('_<>')}_{digest[:32]}"
