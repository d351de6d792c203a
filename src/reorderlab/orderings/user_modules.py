"""Loads a user's Python file with private copies of its helper modules, and tracks their sources.

A helper is a module in the file's directory, or in one that the file adds to `sys.path`. Helpers
are in `sys.modules` only while the file's code runs, so two files can each have a `helper.py`.
"""

import ast
import hashlib
import importlib
import json
import os
import re
import site
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import CodeType, ModuleType

from reorderlab.errors import InputError
from reorderlab.resources import PACKAGE_DIRECTORY
from reorderlab.runtime.kernel_cache import exclude_from_timing

# The user's file is loaded below this package, so that its relative imports resolve.
_ROOT_PACKAGE = "reorderlab_user"
_SHARED_NAMES = {*sys.stdlib_module_names, "__main__", "reorderlab"}
_SITE_DIRECTORIES = [*site.getsitepackages(), site.getusersitepackages()]
_INSTALLED_DIRECTORIES = [*_SITE_DIRECTORIES, sysconfig.get_path("stdlib"), str(PACKAGE_DIRECTORY)]

_namespaces: dict[Path, UserNamespace] = {}
_import_lock = threading.RLock()


def load_user_file(path: Path) -> UserNamespace:
    """Return the namespace of `path`. It is executed again if any file that it loaded changed."""
    path = path.resolve()
    if path not in _namespaces or not _namespaces[path].is_current():
        _namespaces[path] = UserNamespace(path)
    return _namespaces[path]


def list_loaded_files(path: Path) -> list[Path]:
    """Return the files that `path` has loaded in this process. No user code runs."""
    namespace = _namespaces.get(path.resolve())
    return list(namespace.sources) if namespace else []


def get_code_key(path: Path) -> str:
    """Return a key of the files that `path` has loaded in this process, as they were then."""
    namespace = _namespaces.get(path.resolve()) or load_user_file(path)
    hashes = {
        os.path.relpath(file, path.resolve().parent): _hash_source(source, file)
        for file, source in namespace.sources.items()
    }
    return json.dumps(hashes)


def is_code_key_current(path: Path, key: str) -> bool:
    """Return True if `key` is from `get_code_key(path)` and its files are unchanged.

    No user code runs. Comments, docstrings and formatting do not count as changes.
    """
    directory = path.resolve().parent
    try:
        hashes = dict(json.loads(key))
    except ValueError, TypeError:
        return False
    return path.resolve().name in hashes and all(
        (directory / name).is_file() and hash_source_file(directory / name) == expected
        for name, expected in hashes.items()
    )


def hash_source_file(path: Path) -> str:
    """Return a hash of the code in `path`. Raise InputError if it has a syntax error."""
    return _hash_source(path.read_bytes(), path)


def _hash_source(source: bytes, path: Path) -> str:
    if path.suffix == ".py":
        source = ast.unparse(parse_without_docstrings(source, path)).encode()
    return hashlib.sha256(source).hexdigest()[:16]


def parse_without_docstrings(source: bytes, path: Path) -> ast.Module:
    """Return the syntax tree of `source`, the content of `path`, without docstrings."""
    try:
        tree = ast.parse(source, path)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [
                statement
                for statement in node.body
                if not (isinstance(statement, ast.Expr) and type(statement.value) is ast.Constant)
            ]
    return tree


class UserNamespace:
    """One execution of a user's file. While active, it is the first finder in `sys.meta_path`."""

    def __init__(self, path: Path) -> None:
        self.sources: dict[Path, bytes] = {}
        """The content of each loaded file that is not part of an installed package."""
        self._directories = [str(path.parent)]
        self._caller_path: list[str] = []
        self._private_names = {_ROOT_PACKAGE}
        self._modules: dict[str, ModuleType] = {}

        name = _ROOT_PACKAGE
        for child in [*reversed(path.parents[:-1]), path]:
            package = ModuleSpec(name, None, is_package=True)
            package.submodule_search_locations = [str(child.parent)]
            self._modules[name] = module_from_spec(package)
            name += "." + re.sub(r"\W", "_", child.stem)
        loader = _RecordingLoader(name, str(path), self.sources)
        spec = ModuleSpec(name, loader, origin=str(path))
        spec.has_location = True
        self.module = self._modules[name] = module_from_spec(spec)
        importlib.invalidate_caches()
        with self.activate():
            loader.exec_module(self.module)

    def is_current(self) -> bool:
        return all(
            file.is_file() and file.read_bytes() == source for file, source in self.sources.items()
        )

    @contextmanager
    def activate(self) -> Iterator[None]:
        """Make imports resolve to this file's helpers, and hide the caller's of the same names."""
        with _import_lock:
            with exclude_from_timing():
                self._caller_path = sys.path.copy()
                sys.path += self._directories
                top_level_names = [name for name in sys.modules if "." not in name]
                self._private_names.update(filter(self._find_helper, top_level_names))
                hidden_modules = self._pop_private_modules()
                sys.modules.update(self._modules)
                sys.meta_path.insert(0, self)
                previous_names = set(sys.modules)
            try:
                yield
            finally:
                with exclude_from_timing():
                    sys.meta_path.remove(self)
                    new_modules = [sys.modules[name] for name in set(sys.modules) - previous_names]
                    self._modules = self._pop_private_modules()
                    sys.modules.update(hidden_modules)
                    self._directories = self._list_directories()
                    # An installed package may add a directory of vendored modules, which stays.
                    vendored = [entry for entry in self._list_added_paths() if _is_installed(entry)]
                    sys.path[:] = self._caller_path + vendored
                    self._record_sources(new_modules)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Return the spec of the module `name` if it is a helper, as `sys.meta_path` requires."""
        top_level_name = name.partition(".")[0]
        spec = None
        if path is None:
            spec = self._find_helper(name)
        elif top_level_name in self._private_names:
            spec = PathFinder.find_spec(name, path)
        if spec:
            self._private_names.add(top_level_name)
            if isinstance(spec.loader, SourceFileLoader):
                spec.loader = _RecordingLoader(name, spec.loader.path, self.sources)
        return spec

    def _find_helper(self, name: str) -> ModuleSpec | None:
        """Return the spec of the top-level helper `name`, unless a package of that name wins."""
        if name in _SHARED_NAMES:
            return None
        directories = self._list_directories()
        if not (helper := PathFinder.find_spec(name, directories)):
            return None
        spec = PathFinder.find_spec(name, [*_SITE_DIRECTORIES, *directories, *self._caller_path])
        return spec if spec and spec.origin == helper.origin else None

    def _list_directories(self) -> list[str]:
        """Return the directories of the helpers, in their order in `sys.path`."""
        added = [entry for entry in self._list_added_paths() if not _is_installed(entry)]
        return list(dict.fromkeys(added + self._directories))

    def _list_added_paths(self) -> list[str]:
        return [str(entry) for entry in Counter(sys.path) - Counter(self._caller_path)]

    def _pop_private_modules(self) -> dict[str, ModuleType]:
        names = [name for name in sys.modules if name.partition(".")[0] in self._private_names]
        return {name: sys.modules.pop(name) for name in names}

    def _record_sources(self, new_modules: Iterable[object]) -> None:
        """Add the files that another loader read: from PYTHONPATH, by path, or as extensions."""
        values = [value for module in self._modules.values() for value in vars(module).values()]
        for module in [*new_modules, *values]:
            name = type(module) is ModuleType and vars(module).get("__file__")
            if name and Path(name) not in self.sources and not _is_installed(name):
                with suppress(OSError):
                    self.sources[Path(name)] = Path(name).read_bytes()


class _RecordingLoader(SourceFileLoader):
    """Adds the source to `sources`. It ignores bytecode caches, which can miss a recent edit."""

    def __init__(self, name: str, path: str, sources: dict[Path, bytes]) -> None:
        super().__init__(name, path)
        self._sources = sources

    def get_code(self, fullname: str) -> CodeType:
        source = self._sources[Path(self.path)] = self.get_data(self.path)
        return self.source_to_code(source, self.path)


def _is_installed(path: str) -> bool:
    return any(Path(path).is_relative_to(directory) for directory in _INSTALLED_DIRECTORIES)
