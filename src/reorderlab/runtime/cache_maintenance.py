"""Maintenance of the disk cache: listing it, clearing it and exporting it as a bundle."""

import json
import re
from pathlib import Path
from typing import Any

from reorderlab.errors import InputError
from reorderlab.runtime import store
from reorderlab.runtime.keys import describe_toolchain

_ENTRY_NAME = r"[^/]*_[0-9a-f]{32}"
# An entry's two files, their partial copies that a killed writer leaves, and its lock file.
_CACHE_FILE = re.compile(rf"{_ENTRY_NAME}\.(py|bin)|locks/{_ENTRY_NAME}")


def _list_cache_files() -> list[Path]:
    """Return the files of the cache directory that the JIT has written."""
    directory = store.get_entries_directory()
    candidates = (*directory.glob("*"), *directory.glob("locks/*"))
    return sorted(
        path
        for path in candidates
        if _CACHE_FILE.fullmatch(path.relative_to(directory).as_posix()) and path.is_file()
    )


def _list_entry_paths() -> list[Path]:
    return [path for path in _list_cache_files() if path.suffix == ".bin" and path.name[0] != "."]


def _classify_entry(entry: store.Entry | None) -> str:
    """Return `usable`, `damaged`, or `foreign` if `entry` is for another compiler or CPU."""
    if entry is None:
        return "damaged"
    return "usable" if json.loads(entry.key)["toolchain"] == describe_toolchain() else "foreign"


def list_entries() -> list[dict[str, Any]]:
    """Return the name, state, size, template and argument types of each cache entry."""
    rows = []
    for path in _list_entry_paths():
        entry = store.read_entry(path)
        key = json.loads(entry.key) if entry else {}
        rows.append(
            {
                "name": path.stem,
                "state": _classify_entry(entry),
                "bytes": path.stat().st_size,
                "template": key.get("template"),
                "arguments": key.get("arguments", {}),
            }
        )
    return rows


def clear_cache() -> int:
    """Remove the JIT's files from the cache, and no others. Return the number of entries."""
    entry_count = len(_list_entry_paths())
    for path in _list_cache_files():
        path.unlink(missing_ok=True)
    return entry_count


def export_bundle(bundle_directory: Path) -> int:
    """Copy every intact entry to `bundle_directory`, and return their number.

    Foreign entries are included, since nodes with other CPUs may share the cache.
    """
    intact_entries = {
        path.name: entry for path in _list_entry_paths() if (entry := store.read_entry(path))
    }
    if not intact_entries:
        raise InputError(
            f"{store.get_entries_directory()} holds no entry; run `reorderlab jit warm` first"
        )
    for name, entry in intact_entries.items():
        store.write_entry(bundle_directory / name, entry)
    return len(intact_entries)
