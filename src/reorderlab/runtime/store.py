"""Compiled code on disk: the cache, and the bundles exported from it.

An entry is two files named after the hash of its key: `.py` has the key and the source, and `.bin`
a checksum, the key and the code. Entries are written atomically, so reading takes no lock.
"""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

import platformdirs

from reorderlab.files import replace_atomically

CHECKSUM_BYTES = 32


class Entry(NamedTuple):
    key: str
    code: bytes


def get_cache_directory() -> Path:
    return Path(os.environ.get("REORDERLAB_CACHE") or platformdirs.user_cache_dir("reorderlab"))


def get_entries_directory() -> Path:
    return get_cache_directory() / "jit"


def get_bundle_directory() -> Path | None:
    directory = os.environ.get("REORDERLAB_BUNDLE")
    return Path(directory) if directory else None


def read_entry(path: Path) -> Entry | None:
    """Return the entry at `path`, or None if the file is missing, unreadable or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, body = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    if hashlib.sha256(body).digest() != checksum:
        return None
    key, _, code = body.partition(b"\0")
    return Entry(key.decode(), code)


def write_entry(path: Path, entry: Entry) -> None:
    body = entry.key.encode() + b"\0" + entry.code
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(hashlib.sha256(body).digest() + body)
