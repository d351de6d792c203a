"""Resumable HTTP downloads, which deliver one version of a file, complete, or fail.

Bytes are appended only if the response names the same version as those already received. A file
is complete if it has the length that the server stated. Without one, a dropped connection looks
like the end of the body, so the end must be confirmed otherwise: see `_confirm_end`.
"""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import requests
import tenacity
import urllib3

from reorderlab.errors import InputError, ReorderlabError
from reorderlab.io.text.streams import verify_compressed_file

CHUNK_BYTES = 2**16
type Progress = Callable[[int, int | None], object]
"""Called with the bytes received so far, and the total if the server has stated one."""


class DownloadError(ReorderlabError):
    """The URL did not deliver the file."""


class TransientError(DownloadError):
    """A failure that may not recur in the next attempt."""


class _Version(msgspec.Struct):
    """The headers that identify a version of a file. Each is None if the server omitted it."""

    validator: str | None
    """A strong ETag or Last-Modified date, which changes whenever any byte does."""
    etag: str | None
    encoding: str | None
    size: int | None

    def matches_version(self, other: _Version) -> bool:
        """Return True if both have the same validator, and no other header differs."""
        pairs = (self.etag, other.etag), (self.encoding, other.encoding), (self.size, other.size)
        has_same_validator = self.validator is not None and self.validator == other.validator
        return has_same_validator and all(a is None or b is None or a == b for a, b in pairs)


class _PartialFile:
    """The bytes received from `url` so far, stored with their version beside `destination`."""

    def __init__(self, url: str, destination: Path) -> None:
        url_hash = hashlib.sha256(url.encode()).hexdigest()[:12]
        self.path = destination.with_name(f".{destination.name}.{url_hash}.part")
        self._version_path = self.path.with_suffix(".validator")
        self.unconfirmed_digest: bytes | None = None
        """The hash of the last body that may or may not have been complete."""

    def get_resume_point(self) -> tuple[int, _Version | None]:
        """Return the byte offset to resume from and the version, or `(0, None)` to start over."""
        try:
            version = msgspec.json.decode(self._version_path.read_bytes(), type=_Version)
            return self.path.stat().st_size, version
        except FileNotFoundError, msgspec.DecodeError:
            return 0, None

    def start_version(self, version: _Version) -> None:
        self.delete_files()
        if version.validator:
            self._version_path.write_bytes(msgspec.json.encode(version))

    def delete_files(self) -> None:
        self.path.unlink(missing_ok=True)
        self._version_path.unlink(missing_ok=True)


def download_url(
    url: str,
    destination: Path,
    *,
    progress: Progress = lambda received, total: None,
    attempts: int = 4,
    backoff_seconds: float = 2.0,
    stall_seconds: float = 60.0,
) -> None:
    """Save `url` as `destination`, which changes only on success. A later call resumes a failure.

    Raise DownloadError after `attempts` consecutive requests without progress, between which the
    delay doubles from `backoff_seconds`, or at once for a permanent error such as HTTP 404. A
    failure of the local disk raises OSError at once.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    part = _PartialFile(url, destination)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(attempts),
        wait=tenacity.wait_exponential(multiplier=backoff_seconds),
        reraise=True,
    )
    max_offset = part.get_resume_point()[0]

    def try_download() -> bool:
        """Return True if the file is complete, and False after a failure that made progress."""
        nonlocal max_offset
        try:
            _fetch_once(url, part, progress, stall_seconds)
        except TransientError:
            offset = part.get_resume_point()[0]
            if offset <= max_offset:
                raise
            max_offset = offset
            return False
        return True

    while not retrying(try_download):
        pass
    part.path.replace(destination)
    part.delete_files()


def _fetch_once(url: str, part: _PartialFile, progress: Progress, stall_seconds: float) -> None:
    """Complete `part` with one request, or raise a DownloadError that names the host."""
    offset, version = part.get_resume_point()
    headers = {"Accept-Encoding": "identity"}
    if offset and version and version.validator:
        headers |= {"Range": f"bytes={offset}-", "If-Range": version.validator}
    final_url = url
    try:
        with requests.get(url, headers=headers, stream=True, timeout=stall_seconds) as response:
            final_url = response.url
            _receive_response(response, part, progress)
    except (DownloadError, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        final_url = getattr(getattr(error, "request", None), "url", None) or final_url
        location = url if final_url == url else f"{url}, redirected to {urlsplit(final_url).netloc}"
        error_type, cause = _classify_error(error, stall_seconds)
        raise error_type(f"{location}: {cause}") from error


def _classify_error(error: Exception, stall_seconds: float) -> tuple[type[DownloadError], str]:
    """Return the exception type to raise for `error`, and its cause in words."""
    match error:
        case requests.Timeout() | urllib3.exceptions.TimeoutError():
            return TransientError, f"stalled for {stall_seconds:g} s"
        case requests.exceptions.SSLError():
            return TransientError, "the TLS handshake or certificate check failed"
        case requests.ConnectionError():
            return TransientError, "could not connect"
        case urllib3.exceptions.HTTPError():
            return TransientError, "the connection was cut before the end of the body"
    return TransientError if isinstance(error, TransientError) else DownloadError, str(error)


def _receive_response(response: requests.Response, part: _PartialFile, progress: Progress) -> None:
    """Write the body of `response` to `part`, and return only if that is then complete."""
    status = response.status_code
    if status not in (200, 206, 416):
        is_transient = status >= 500 or status in (408, 429)
        error_type = TransientError if is_transient else DownloadError
        raise error_type(f"HTTP {status} {response.reason}")
    start, total = _parse_byte_range(response)
    version = _parse_version(response, total)
    offset, stored_version = part.get_resume_point()
    # Some servers ignore If-Range, so the response itself must name the stored version.
    is_same_version = stored_version is not None and stored_version.matches_version(version)
    if status == 416 and is_same_version and total == offset:
        return
    if status != 416 and start == 0:
        part.start_version(version)
    elif status != 416 and start == offset and stored_version and is_same_version:
        total = total or stored_version.size
    else:
        part.delete_files()
        raise TransientError(f"HTTP {status} does not continue the same version at byte {offset}")

    size = _append_body(response, part, total, progress)
    if size == 0:
        raise TransientError("the server sent an empty file")
    if total is None:
        _confirm_end(response, part, size)
    elif size < total:
        raise TransientError(f"incomplete response: received {size} of {total} bytes")
    elif size > total:
        part.delete_files()
        raise TransientError(f"received {size} bytes of a file that has {total}")


def _parse_byte_range(response: requests.Response) -> tuple[int | None, int | None]:
    """Return the body's offset in the file and the file's size. Each is None if unknown."""
    content_range = response.headers.get("Content-Range")
    if content_range is None and response.status_code == 200:
        return 0, response.raw.length_remaining
    match = re.fullmatch(r"bytes[ =](?:(\d+)-\d+|\*)/(?:(\d+)|\*)", content_range or "")
    start, total = match.groups() if match else (None, None)
    return None if start is None else int(start), None if total is None else int(total)


def _parse_version(response: requests.Response, size: int | None) -> _Version:
    """Return the version that `response` names. RFC 9110, 8.8, says which validators are strong."""
    headers = response.headers
    etag, validator = headers.get("ETag"), headers.get("Last-Modified")
    if etag and etag.startswith('"'):
        validator = etag
    elif validator == headers.get("Date"):
        # The file can change again within that second, and keep its date.
        validator = None
    return _Version(validator, etag, headers.get("Content-Encoding", "identity"), size)


def _append_body(
    response: requests.Response, part: _PartialFile, total: int | None, progress: Progress
) -> int:
    """Append the body of `response` to `part`, and return the size of that."""
    with part.path.open("ab") as file:
        # Some servers label a .gz file as gzip-encoded; decoding would change what was published.
        for chunk in response.raw.stream(CHUNK_BYTES, decode_content=False):
            if file.tell() == 0 and _is_web_page(chunk):
                part.delete_files()
                raise DownloadError("the server sent a web page instead of the file")
            file.write(chunk)
            progress(file.tell(), total)
        return file.tell()


def _is_web_page(head: bytes) -> bool:
    """Return True if `head` starts markup other than GraphML. Error pages often have status 200."""
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<") and b"<graphml" not in head


def _confirm_end(response: requests.Response, part: _PartialFile, size: int) -> None:
    """Raise TransientError unless `part`, whose total size the server has not stated, is complete.

    A compressed file has an end marker, and so has a chunked response. For any other, the next
    request must either state the size or deliver the same bytes again.
    """
    cause = f"incomplete response: received {size} bytes of unstated total"
    try:
        if verify_compressed_file(part.path):
            return
    except InputError as error:
        raise TransientError(f"{cause}, and the compressed data is truncated") from error
    if response.status_code == 200:
        if response.raw.chunked:
            return
        with part.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        if digest == part.unconfirmed_digest:
            return
        part.unconfirmed_digest = digest
    raise TransientError(f"{cause}, and no further request confirmed the end")
