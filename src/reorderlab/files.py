"""Safe output: atomic replacement of files, and protection of a command's inputs."""

import os
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reorderlab.errors import InputError


@contextmanager
def replace_atomically(destination: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `destination` if the block succeeds.

    An existing file keeps its mode. If `destination` is a symlink, its target is replaced.
    """
    _reject_special_file(destination)
    target = destination.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The name keeps the suffixes of `destination`, from which writers take the format.
    temporary_path = target.with_name(f".partial-{uuid.uuid4().hex[:12]}-{destination.name}")
    try:
        if is_replacement := target.exists():
            # The new content of a private file must not be readable while it is written.
            temporary_path.touch(0o600)
        yield temporary_path
        with temporary_path.open("rb") as file:
            os.fsync(file.fileno())
        if is_replacement:
            _copy_permissions(target, temporary_path)
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _copy_permissions(source: Path, destination: Path) -> None:
    """Give `destination` the mode of `source`, and its group and owner if that is permitted."""
    # Another process may have removed `source` since, as `jit clear` does.
    with suppress(FileNotFoundError):
        status = source.stat()
        with suppress(OSError):
            os.chown(destination, -1, status.st_gid)
            os.chown(destination, status.st_uid, -1)
        destination.chmod(stat.S_IMODE(status.st_mode))


def _reject_special_file(path: Path) -> None:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: is a device or a pipe; name a file to write")


def write_atomically(destination: Path | str, content: str | bytes) -> None:
    """Write `content` to `destination`, so that a reader never sees a partial file."""
    with replace_atomically(Path(destination)) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def validate_output_paths(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Raise `InputError` unless `outputs` are regular files distinct from `inputs` and each other.

    Links and different spellings of one path count as the same file. None entries are skipped.
    """
    roles = dict.fromkeys(filter(None, inputs), "the input")
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path}: is a directory; name a file to write")
        _reject_special_file(path)
        for other, role in roles.items():
            both_exist = path.exists() and other.exists()
            if path.samefile(other) if both_exist else path.resolve() == other.resolve():
                raise InputError(f"{path}: would overwrite {role} {other}; choose another name")
        roles[path] = "another output,"
