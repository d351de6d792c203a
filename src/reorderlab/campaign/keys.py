"""Hashes of the files, code and settings that a result depends on."""

import ast
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec

from reorderlab.campaign.json_files import read_json, write_json
from reorderlab.orderings.user_modules import parse_without_docstrings
from reorderlab.resources import PACKAGE_DIRECTORY

# These move bytes and run jobs, but affect no result.
UNHASHED_MODULES = ("campaign", "errors", "files", "models", "progress", "resources", "io.download")
# These import every ordering, kernel or format. A key includes only the entries that were used.
REGISTRIES = ("orderings.registry", "kernels.registry", "io.formats.registry")
# File timestamps are coarse, so a younger file could change again without a new timestamp.
MIN_CACHED_AGE_NS = 2 * 10**9


class _CachedHash(msgspec.Struct):
    stamp: list[int]
    sha256: str


def compute_key(*parts: object) -> str:
    """Return a short hash of `parts`, which are JSON values or models."""
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


def hash_file(path: Path, cache_directory: Path | None = None) -> str:
    """Return the SHA-256 of the file at `path`.

    An entry in `cache_directory` is valid while the ctime is unchanged, which `utime` cannot set.
    """
    status = path.stat()
    stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    cache_path = cache_directory and cache_directory / f".{compute_key(str(path.resolve()))}.json"
    if cache_path and (cached := read_json(cache_path, _CachedHash)) and cached.stamp == stamp:
        return cached.sha256
    is_cacheable = time.time_ns() - status.st_ctime_ns > MIN_CACHED_AGE_NS
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if cache_path and is_cacheable:
        with suppress(OSError):
            write_json(_CachedHash(stamp, digest), cache_path)
    return digest


def get_function_identity(function: Callable[..., Any]) -> tuple[str, str]:
    """Return the module of `function` in this package, and its name with any bound arguments."""
    arguments = ""
    if isinstance(function, partial):
        arguments, function = repr((function.args, function.keywords)), function.func
    module = function.__module__.removeprefix(f"{PACKAGE_DIRECTORY.name}.")
    return module, function.__qualname__ + arguments


@cache
def hash_modules(*roots: str, skip: tuple[str, ...] = ()) -> str:
    """Return a hash of the modules `roots`, and of all that they import from this package.

    Names are relative to the package. Imports of `skip`, `UNHASHED_MODULES` and `REGISTRIES` are
    not followed. Comments, docstrings and formatting are ignored.
    """
    skip += UNHASHED_MODULES + REGISTRIES
    for name in roots + skip:
        if not _find_source(name):
            raise LookupError(f"a key names the module {name!r}, which does not exist")
    skipped_prefixes, prefix = tuple(f"{name}." for name in skip), f"{PACKAGE_DIRECTORY.name}."

    code_by_module: dict[str, str] = {}
    pending = list(roots)
    while pending:
        module = pending.pop()
        if module not in code_by_module and (path := _find_source(module)):
            code_by_module[module], imports = _parse_module(path)
            internal = (name.removeprefix(prefix) for name in imports if name.startswith(prefix))
            pending += [name for name in internal if not f"{name}.".startswith(skipped_prefixes)]
    return compute_key(code_by_module)


def _find_source(module: str) -> Path | None:
    base = PACKAGE_DIRECTORY.joinpath(*module.split("."))
    return next(filter(Path.is_file, [base.with_suffix(".py"), base / "__init__.py"]), None)


@cache
def _parse_module(path: Path) -> tuple[str, list[str]]:
    """Return the code at `path` without comments and docstrings, and the names that it imports."""
    tree = parse_without_docstrings(path.read_bytes(), path)
    imports = [name for node in ast.walk(tree) for name in _iter_imported_names(node)]
    return ast.unparse(tree), imports


def _iter_imported_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
