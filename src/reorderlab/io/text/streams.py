"""Byte streams of graph files, through compression and archives. Nothing is extracted to disk."""

import bz2
import codecs
import errno
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from reorderlab.errors import InputError
from reorderlab.files import replace_atomically

HEAD_BYTES = 2**16
MAX_LINE_BYTES = 2**29
MAX_PREAMBLE_LINES = 2**17
RESOURCE_ERRNOS = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Suffix, magic bytes, opener. gzip's default level is several times slower for 1% less.
_COMPRESSIONS: list[tuple[str, bytes, Callable[..., Any]]] = [
    (".gz", b"\x1f\x8b\x08", partial(gzip.open, compresslevel=6)),
    (".bz2", b"BZh", bz2.open),
    (".xz", b"\xfd7zXZ\0", lzma.open),
    (".zst", b"\x28\xb5\x2f\xfd", zstd.open),
]
# These are zip files, but not archives of graph files.
_ZIP_DOCUMENTS = (".npz", ".xlsx", ".ods")
COMPRESSION_SUFFIXES = tuple(suffix for suffix, _, _ in _COMPRESSIONS)
_DECODING_ERRORS = (
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


def get_format_suffix(name: str | Path) -> str:
    """Return the suffix of `name` that identifies the format: `.mtx` for `a.MTX.gz`."""
    name = str(name).lower()
    for suffix in COMPRESSION_SUFFIXES:
        name = name.removesuffix(suffix)
    return PurePosixPath(name).suffix


class NoMemberError(InputError):
    """An archive does not contain the requested member."""


@dataclass
class InputFile:
    """An open file or archive member, with its `name` for error messages."""

    name: str
    suffix: str
    stream: io.BufferedReader
    path: str | Path
    member: str | None
    stack: ExitStack
    line: int = 0
    """The number of lines that `read_line` has returned."""

    def decode_text(self) -> None:
        """Convert `stream` to UTF-8 without a byte-order mark, in lines that end with LF."""
        head = self.peek_head()
        is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if is_utf16 or head.count(b"\r") > 3 * head.count(b"\n"):
            text = io.TextIOWrapper(self.stream, "utf-16" if is_utf16 else "utf-8-sig")
            self.stream = io.BufferedReader(_Utf8Encoder(text), HEAD_BYTES)
        elif head.startswith(codecs.BOM_UTF8):
            self.stream.read(len(codecs.BOM_UTF8))

    def peek_head(self) -> bytes:
        """Return up to HEAD_BYTES of the next bytes, without consuming them."""
        return self.stream.peek(HEAD_BYTES)

    def read_line(self, in_body: bool = False) -> bytes:
        """Read one line. Unless `in_body` is set, at most MAX_PREAMBLE_LINES may be read."""
        if self.line > MAX_PREAMBLE_LINES and not in_body:
            raise self.make_error(
                f"its first {MAX_PREAMBLE_LINES} lines are mostly comments or blank"
            )
        text = self.stream.readline(MAX_LINE_BYTES)
        if len(text) == MAX_LINE_BYTES:
            raise self.make_error(f"a line is longer than {MAX_LINE_BYTES >> 20} MiB")
        self.line += bool(text)
        return text

    def format_message(self, cause: str, line: int | None = None) -> str:
        return f"{self.name}: {cause}" if line is None else f"{self.name}, line {line}: {cause}"

    def make_error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(self.format_message(cause, line))

    @contextmanager
    def add_error_context(self, line: int | None = None) -> Iterator[None]:
        """Prefix the file's name and `line` to any `InputError` that the block raises."""
        try:
            yield
        except InputError as error:
            raise self.make_error(str(error), line) from error.__cause__

    def open_sibling(self, suffix: str) -> InputFile | None:
        """Open the text file with the same stem and `suffix`, in the same directory or archive."""
        path = self.path if self.member else replace_format_suffix(self.path, suffix)
        with suppress(NoMemberError):
            if Path(path).exists():
                member = self.member and replace_format_suffix(self.member, suffix)
                sibling = self.stack.enter_context(open_input(path, member))
                sibling.decode_text()
                return sibling
        return None


def replace_format_suffix(name: str | Path, suffix: str) -> str:
    """Return `name` with `suffix` as its format suffix, keeping any compression suffix."""
    compressions = "|".join(map(re.escape, COMPRESSION_SUFFIXES))
    return re.sub(rf"(?i)\.\w+?(?=({compressions})?$)", suffix, str(name), count=1)


@contextmanager
def open_input(
    path: str | Path, member: str | None = None, member_suffixes: Container[str] = ()
) -> Iterator[InputFile]:
    """Open the file at `path` as decompressed bytes. If it is an archive, open `member`.

    Without `member`, the main member or the only one with one of `member_suffixes` is opened. If
    memory or disk space runs out, that exception is the `__cause__` of the `InputError`.
    """
    name, suffix, entry = str(path), get_format_suffix(path), None
    try:
        with ExitStack() as stack:
            outer = stream = _decompress_stream(stack.enter_context(Path(path).open("rb")))
            is_document = suffix in _ZIP_DOCUMENTS or b".npy" in outer.peek(HEAD_BYTES)[30:50]
            if not is_document and (entry := _open_member(outer, name, member, member_suffixes)):
                name, suffix = f"{name} ({entry[0]})", get_format_suffix(entry[0])
                stream = _decompress_stream(entry[1])
            yield InputFile(name, suffix, stream, path, entry and entry[0], stack)
            # A compressed archive's checksum is at its very end.
            while not outer.closed and outer.read(2**20):
                pass
    except (*_DECODING_ERRORS, OSError) as error:
        cause = getattr(error, "strerror", None)
        if getattr(error, "errno", None) in RESOURCE_ERRNOS:
            cause = f"{cause}; parsed edges need memory, and disk space in TMPDIR"
        damage = f"truncated or damaged ({' '.join(str(error).split())})"
        raise InputError(f"{name}: {cause or damage}") from error
    except MemoryError as error:
        raise InputError(f"{name}: the graph does not fit in memory") from error


def verify_compressed_file(path: Path) -> bool:
    """Return True if `path` is compressed and intact, and False if it is not compressed.

    Raise InputError if it is truncated or damaged.
    """
    with path.open("rb", buffering=0) as file:
        stream = _decompress_stream(file)
        try:
            if stream.raw is file:
                return stream.peek(4).startswith(b"PK\3\4") and bool(zipfile.ZipFile(stream))
            while stream.read(2**20):
                pass
        except (*_DECODING_ERRORS, OSError) as error:
            raise InputError(f"{path}: truncated or damaged ({error})") from error
    return True


def _decompress_stream(raw: Any) -> io.BufferedReader:
    stream = io.BufferedReader(raw, HEAD_BYTES)
    for _, magic, opener in _COMPRESSIONS:
        if stream.peek(HEAD_BYTES).startswith(magic):
            return io.BufferedReader(opener(stream, "rb"), HEAD_BYTES)
    return stream


class _Utf8Encoder(io.RawIOBase):
    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()
        buffer[: len(data)] = data
        return len(data)


def _open_member(
    stream: io.BufferedReader, name: str, member: str | None, suffixes: Container[str]
) -> Any:
    """Return the name and stream of the selected member, or None if `stream` is no archive."""
    head = stream.peek(HEAD_BYTES)
    if head[257:262] == b"ustar" and b"\0" in head[:257]:
        tar = tarfile.TarFile(fileobj=stream)
        member_name, entry = _choose_member(
            ((e.name, e) for e in tar if e.isfile()), name, member, suffixes
        )
        return member_name, tar.extractfile(entry)
    if head.startswith(b"PK\3\4"):
        try:
            archive = zipfile.ZipFile(stream)
            member_name, info = _choose_member(
                ((e.filename, e) for e in archive.infolist()), name, member, suffixes
            )
            return member_name, archive.open(info)
        except RuntimeError as error:
            raise InputError(f"{name}: {error}") from error
    return None


def _choose_member[T](
    entries: Iterable[tuple[str, T]], name: str, member: str | None, suffixes: Container[str]
) -> tuple[str, T]:
    """Return the entry to read. Stops at a certain match, so that an archive is read once."""
    candidates = []
    for entry in entries:
        path = PurePosixPath(entry[0])
        # SuiteSparse has NAME/NAME.mtx beside other matrices, and KONECT has NAME/out.*.
        is_main = path.name == f"{path.parent.name}.mtx" or path.name.startswith("out.")
        if path == PurePosixPath(member) if member else is_main:
            return entry
        candidates.append(entry)
    graphs = [
        entry
        for entry in candidates
        if get_format_suffix(entry[0]) in suffixes
        and not PurePosixPath(entry[0]).name.lower().startswith((".", "readme", "licen", "meta."))
    ]
    if len(graphs) == 1 and not member:
        return graphs[0]
    cause = (
        f"has no member {member!r}"
        if member
        else "has no one graph; name the member to read with --member"
    )
    member_names = ", ".join(repr(entry[0]) for entry in (graphs or candidates)[:6]) or "no files"
    raise NoMemberError(f"{name}: the archive {cause} (it holds {member_names})")


@contextmanager
def open_output(path: str | Path) -> Iterator[IO[bytes]]:
    """Open `path` for an atomic write, compressed if its suffix names a compression."""
    path = Path(path)
    openers = {suffix: opener for suffix, _, opener in _COMPRESSIONS}
    try:
        with (
            replace_atomically(path) as temporary_path,
            openers.get(path.suffix.lower(), open)(temporary_path, "wb") as sink,
        ):
            yield sink
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from error
