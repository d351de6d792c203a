"""Fingerprints: the hash of a function's code with every constant and helper that it reaches."""

import dis
import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from types import (
    BuiltinFunctionType,
    CodeType,
    EllipsisType,
    FunctionType,
    LazyImportType,
    ModuleType,
    NoneType,
)
from typing import Any

import numpy as np

from reorderlab.runtime import intrinsics, values

# The behaviour of these modules follows from the Python and NumPy versions, which are in every key.
STANDARD_MODULES = {"builtins", "cmath", "math", "numpy", "operator", "_operator"}
MAX_EMBEDDED_BYTES = 10**6
# The compiler replaces the functions of these modules by name, and ignores their bodies.
INTRINSIC_MODULES = intrinsics.__name__, values.__name__
SCALAR_TYPES = NoneType, EllipsisType, bool, int, float, complex, str, bytes
_MISSING = object()


def is_from_standard_module(value: Any) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return isinstance(name, str) and name.partition(".")[0] in STANDARD_MODULES


def is_package_function(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith("reorderlab.")


def unwrap_value(value: Any) -> Any:
    """Return the target of a `lazy import`, and the Python function of a `numba.njit` one."""
    if type(value) is LazyImportType:
        value = value.resolve()
    return value.py_func if type(value).__name__ == "CPUDispatcher" else value


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        # The annotations of an inner function are never evaluated.
        if isinstance(constant, CodeType) and constant.co_name != "__annotate__":
            yield from _iter_code_objects(constant)


def list_global_names(function: FunctionType) -> list[str]:
    """Return the sorted names of the globals that `function` or its inner functions load."""
    instructions = (
        instruction
        for code in _iter_code_objects(function.__code__)
        for instruction in dis.get_instructions(code)
    )
    loaded_names = {
        instruction.argval for instruction in instructions if instruction.opname == "LOAD_GLOBAL"
    }
    return sorted(loaded_names & function.__globals__.keys())


def list_attribute_names(function: FunctionType, module: ModuleType) -> list[str]:
    """Return the sorted names of the attributes of `module` that `function` may read."""
    used_names = {name for code in _iter_code_objects(function.__code__) for name in code.co_names}
    return sorted(used_names & vars(module).keys())


class Fingerprint:
    """The hash of the callable `function`. Equal values of `digest` compile to equal code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.user_functions: list[str] = []
        """Names of the user's functions that it reaches, which explain a compilation failure."""
        self.unsupported_types: list[str] = []
        """Type names of the reachable values that cannot be hashed. Any prevents compilation."""
        self._validity_checks: list[Callable[[], bool]] = []
        self._visit_indices: dict[tuple[int, int], int] = {}
        self.digest = hashlib.sha256(self._describe_value(function, None).encode()).hexdigest()

    def is_current(self) -> bool:
        """Return False if a user's constant or helper has changed since the hash was taken."""
        for is_unchanged in self._validity_checks:  # noqa: SIM110 - `all` is slower, at every call
            if not is_unchanged():
                return False
        return True

    def _describe_value(self, value: Any, caller: FunctionType | None) -> str:
        """Return the canonical text of `value`, which the function `caller` refers to."""
        value = unwrap_value(value)
        if type(value) in SCALAR_TYPES:
            return repr(value)
        if isinstance(value, np.ndarray | np.generic) and _is_embedded(value):
            content = value.tobytes()
            if isinstance(value, np.ndarray | np.void):
                self._validity_checks.append(lambda: value.tobytes() == content)
            return f"{value.dtype!r}{value.shape}{hashlib.sha256(content).hexdigest()}"
        if isinstance(value, np.dtype):
            return repr(value)
        if isinstance(value, tuple):
            items = ", ".join(self._describe_value(item, caller) for item in value)
            return f"{getattr(value, '_fields', '')}({items})"
        if isinstance(value, slice):
            return f"slice{self._describe_value((value.start, value.stop, value.step), caller)}"
        if isinstance(value, frozenset):
            return f"frozenset{sorted(self._describe_value(item, caller) for item in value)}"
        if isinstance(value, CodeType):
            constants = self._describe_value(value.co_consts, caller)
            names = value.co_names, value.co_varnames, value.co_freevars
            calling_convention = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            return f"code({value.co_code.hex()}, {constants}, {names}, {calling_convention})"
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return f"{value.__name__}{value._fields}"
        if isinstance(value, ModuleType) and is_from_standard_module(value):
            return value.__name__
        if _is_standard_callable(value):
            if caller is None or not is_package_function(caller) or not isinstance(value, type):
                self.user_functions.append(value.__name__)
            return f"{value.__module__}.{value.__name__}"
        if isinstance(value, FunctionType) and value.__module__ in INTRINSIC_MODULES:
            return f"{value.__module__}.{value.__name__}"
        if isinstance(value, FunctionType | ModuleType):
            return self._describe_once(value, caller)
        self.unsupported_types.append(type(value).__name__)
        return "unsupported"

    def _describe_once(self, value: FunctionType | ModuleType, caller: FunctionType | None) -> str:
        """Describe a function or module on its first visit, and by its visit index afterwards."""
        identity = id(value), id(caller) if isinstance(value, ModuleType) else 0
        if identity in self._visit_indices:
            return f"visited({self._visit_indices[identity]})"
        self._visit_indices[identity] = len(self._visit_indices)
        if isinstance(value, ModuleType):
            assert caller is not None
            names = list_attribute_names(caller, value)
            return f"module({self._describe_names(vars(value), names, caller)})"
        is_in_package = is_package_function(value)
        if not is_in_package:
            self.user_functions.append(value.__name__)
        parts = [
            f"{value.__module__}.{value.__name__}" if is_in_package else "",
            self._describe_attribute(value, "__code__", value),
            self._describe_attribute(value, "__defaults__", value),
            self._describe_value(tuple((value.__kwdefaults__ or {}).items()), value),
            self._describe_names(value.__globals__, list_global_names(value), value),
            *(
                self._describe_attribute(cell, "cell_contents", value)
                for cell in value.__closure__ or ()
            ),
        ]
        return f"function({', '.join(parts)})"

    def _describe_attribute(self, owner: Any, name: str, caller: FunctionType) -> str:
        value = getattr(owner, name)
        if not is_package_function(caller):
            self._validity_checks.append(lambda: getattr(owner, name) is value)
        return self._describe_value(value, caller)

    def _describe_names(
        self, scope: Mapping[str, Any], names: list[str], caller: FunctionType
    ) -> str:
        return ", ".join(f"{name}={self._describe_name(scope, name, caller)}" for name in names)

    def _describe_name(self, scope: Mapping[str, Any], name: str, caller: FunctionType) -> str:
        value = scope[name]
        if not is_package_function(caller):
            self._validity_checks.append(lambda: scope.get(name, _MISSING) is value)
        return self._describe_value(value, caller)


def _is_embedded(value: np.ndarray | np.generic) -> bool:
    """Return True if Numba copies `value` into the code.

    For any other array it compiles in the address, which is invalid in another process.
    """
    return value.flags.forc and value.nbytes <= MAX_EMBEDDED_BYTES and not value.dtype.hasobject


def _is_standard_callable(value: Any) -> bool:
    """Return True for `min` or `np.float32`, and False for a bound method or a user's ufunc."""
    if not (callable(value) and is_from_standard_module(value)):
        return False
    name = getattr(value, "__name__", "")
    is_module_attribute = getattr(sys.modules[value.__module__], name, None) is value
    return is_module_attribute and isinstance(
        value, BuiltinFunctionType | type | np.ufunc | type(np.where)
    )


_fingerprints: dict[int, Fingerprint] = {}


def get_fingerprint(function: Callable[..., Any]) -> Fingerprint:
    """Return the cached fingerprint of `function`, recomputed if it is out of date."""
    fingerprint = _fingerprints.get(id(function))
    if fingerprint is None or not fingerprint.is_current():
        fingerprint = _fingerprints[id(function)] = Fingerprint(function)
    return fingerprint
