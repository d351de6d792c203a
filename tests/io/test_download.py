import bz2
import errno
import gzip
import io
import lzma
import random
import zipfile
from compression import zstd
from functools import partial

import pytest
from loopback import make_range_response, make_response, run_server, send_stalled_response

from reorderlab.io.download import CHUNK_BYTES, DownloadError, download_url

BODY = gzip.compress(random.Random(0).randbytes(2_500_000), compresslevel=1)
OTHER = gzip.compress(random.Random(1).randbytes(2_500_000), compresslevel=1)
CUT = 36 * CHUNK_BYTES
TEXT = b"".join(b"%d %d\n" % (i, i * i % 9973) for i in range(2000))
LINE_END = TEXT.index(b"\n", len(TEXT) // 2) + 1
PAGE = b"\n<!DOCTYPE html><html><body>Moved</body></html>"
MONDAY, TUESDAY = "Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 02 Jan 2024 00:00:00 GMT"
VERSIONS = [
    ({"ETag": '"1"'}, {"ETag": '"2"'}),
    ({"Last_Modified": MONDAY}, {"Last_Modified": TUESDAY}),
    ({"ETag": 'W/"1"', "Last_Modified": MONDAY}, {"ETag": 'W/"1"', "Last_Modified": TUESDAY}),
]
download_quickly = partial(download_url, attempts=3, backoff_seconds=0)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with run_server() as server:
        yield server


@pytest.fixture
def target(tmp_path):
    return tmp_path / "g.gz"


def test_download_saves_undecoded_bytes_and_reports_progress(server, target):
    url, progress_calls = server.url("/g.gz", make_response(BODY, Content_Encoding="gzip")), []
    download_quickly(url, target, progress=lambda *state: progress_calls.append(state))
    assert target.read_bytes() == BODY
    assert (
        len(progress_calls) > 1
        and progress_calls == sorted(progress_calls)
        and progress_calls[-1] == (len(BODY), len(BODY))
    )


@pytest.mark.parametrize(
    ("fault", "cause", "tries"),
    [
        (make_response(PAGE, 404), "HTTP 404", 1),
        (make_response(PAGE, 500), "HTTP 500", 3),
        (make_response(b"busy", 503, Content_Range="bytes 0-3/4"), "HTTP 503", 3),
        (make_response(PAGE, 429), "HTTP 429", 3),
        (make_response(PAGE), "web page", 1),
        (make_response(b""), "empty", 3),
        (make_response(BODY[:CUT], length=len(BODY)), "cut", 3),
        (lambda handler: None, "could not connect", 3),
        (send_stalled_response, "stalled", 3),
    ],
)
def test_failure_names_cause_and_keeps_destination(server, target, fault, cause, tries):
    target.write_bytes(b"earlier")
    url = server.url("/g", *[fault] * tries, make_response(BODY))
    with pytest.raises(DownloadError, match=f"^{url}: .*{cause}[^\n]*$"):
        download_quickly(url, target, stall_seconds=0.5 if fault is send_stalled_response else 60)
    assert (server.requests["/g"], target.read_bytes()) == (tries, b"earlier")
    download_quickly(url, target)
    assert list(target.parent.iterdir()) == [target] and target.read_bytes() == BODY


def test_backoff_doubles(server, target, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    download_url(server.url("/g", *[make_response(b"", 503)] * 3, make_response(BODY)), target)
    assert (target.read_bytes(), waits) == (BODY, [2, 4, 8])


@pytest.mark.parametrize("version", [first for first, _ in VERSIONS])
def test_download_resumes_while_it_makes_progress(server, target, version):
    cuts = [step * 4 * CHUNK_BYTES for step in range(1, 9)]
    responses = [make_range_response(BODY, cut, **version) for cut in [*cuts, None]]
    moved = make_response(b"", 301, Location=server.url("/new", *responses))
    download_quickly(server.url("/old", moved), target)
    assert (target.read_bytes(), server.starts) == (BODY, [0, *cuts])


def interrupt_download(server, target, version, next_response):
    """Return a URL whose download has failed at CUT, and which now sends `next_response`."""
    url = server.url(
        "/g", make_range_response(BODY, CUT, **version), make_response(b"", 404), next_response
    )
    with pytest.raises(DownloadError, match="404"):
        download_quickly(url, target)
    return url


@pytest.mark.parametrize("version", [first for first, _ in VERSIONS])
def test_later_call_resumes_after_truncated_body(server, target, version):
    progress_calls = []
    url = interrupt_download(server, target, version, make_range_response(BODY, **version))
    download_quickly(url, target, progress=lambda *state: progress_calls.append(state))
    assert (target.read_bytes(), server.starts) == (BODY, [0, CUT])
    assert progress_calls[0] == (CUT + CHUNK_BYTES, len(BODY))
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize("obeys", [("Range", "If-Range"), ("Range",), ()])
@pytest.mark.parametrize(("old", "new"), VERSIONS)
@pytest.mark.parametrize("changed", [OTHER, OTHER[:1000]], ids=["as long", "shorter"])
def test_changed_file_is_never_spliced(server, target, old, new, obeys, changed):
    download_quickly(
        interrupt_download(server, target, old, make_range_response(changed, obeys=obeys, **new)),
        target,
    )
    assert target.read_bytes() == changed


@pytest.mark.parametrize(
    ("version", "obeys"), [({"ETag": '"1"'}, ()), ({}, ("Range",)), ({"ETag": 'W/"1"'}, ("Range",))]
)
def test_download_restarts_without_range_or_strong_validator(server, target, version, obeys):
    download_quickly(
        interrupt_download(
            server, target, version, make_range_response(BODY, obeys=obeys, **version)
        ),
        target,
    )
    assert (target.read_bytes(), server.starts) == (BODY, [0, 0])


def make_partial_response(body, start, end=None, total=None, status=206, **headers):
    span = f"bytes {start}-{(end or len(body)) - 1}/{total or len(body)}"
    return make_response(body[start:end], status, Content_Range=span, **headers)


@pytest.mark.parametrize(
    ("stored_headers", "changed_part"),
    [
        ({"ETag": '"1"'}, make_partial_response(OTHER, CUT, total=len(BODY))),
        ({"Last_Modified": MONDAY}, make_partial_response(OTHER, CUT, total=len(BODY))),
        ({"ETag": '"1"'}, make_partial_response(OTHER, CUT, status=200, ETag='"2"')),
        (
            {"Last_Modified": MONDAY},
            make_partial_response(OTHER + b"more", CUT, Last_Modified=MONDAY),
        ),
        (
            {"Last_Modified": MONDAY, "ETag": 'W/"1"'},
            make_partial_response(OTHER, CUT, total=len(BODY), Last_Modified=MONDAY, ETag='W/"2"'),
        ),
        (
            {"Last_Modified": MONDAY},
            make_partial_response(
                OTHER, CUT, total=len(BODY), Last_Modified=MONDAY, Content_Encoding="gzip"
            ),
        ),
        (
            {"Last_Modified": MONDAY, "Date": MONDAY},
            make_partial_response(OTHER, CUT, total=len(BODY), Last_Modified=MONDAY),
        ),
        ({"ETag": '"1"'}, make_partial_response(BODY, CUT + 1, ETag='"1"')),
        ({"ETag": '"1"'}, make_response(BODY[CUT:], 206, ETag='"1"')),
        ({"ETag": '"1"'}, make_response(b"", 416, Content_Range=f"bytes */{CUT}")),
    ],
    ids=[
        "no etag",
        "no date",
        "status 200",
        "other size",
        "other weak etag",
        "other encoding",
        "modified in the same second",
        "other offset",
        "no offset",
        "416 without validator",
    ],
)
def test_download_restarts_unless_part_names_same_version(
    server, target, stored_headers, changed_part
):
    first_part = make_range_response(BODY, CUT, **stored_headers)
    download_quickly(server.url("/g", first_part, changed_part, make_response(OTHER)), target)
    assert target.read_bytes() == OTHER


@pytest.mark.parametrize("total", [None, "*"])
def test_download_joins_bounded_ranges(server, target, total):
    responses = [
        make_partial_response(TEXT, start, end, total, ETag='"1"')
        for start, end in [(0, 100), (100, LINE_END)]
    ]
    download_quickly(server.url("/g", *responses, make_range_response(TEXT, ETag='"1"')), target)
    assert (target.read_bytes(), server.starts) == (TEXT, [LINE_END])


def compress_zip(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("g.txt", data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, compress_zip]
)
def test_compressed_body_without_length_needs_its_end_marker(server, target, compress):
    body = compress(TEXT)
    url = server.url("/g", *[make_response(body[:-30], has_length=False)] * 3)
    with pytest.raises(DownloadError, match=r"incomplete response.*truncated"):
        download_quickly(url, target)
    assert not target.exists()
    server.url("/g", make_response(body, has_length=False))
    download_quickly(url, target, attempts=1)
    assert target.read_bytes() == body


def test_plain_body_without_length_needs_identical_second_copy(server, target):
    responses = [make_response(body, has_length=False) for body in (TEXT[:LINE_END], TEXT)]
    download_quickly(server.url("/g", *responses), target)
    assert (target.read_bytes(), server.requests["/g"]) == (TEXT, 3)


def test_plain_body_without_length_fails_if_copies_differ(server, target):
    responses = [make_response(TEXT[:end], has_length=False) for end in (100, LINE_END, 200)]
    with pytest.raises(DownloadError, match="incomplete response"):
        download_quickly(server.url("/g", *responses), target)
    assert not target.exists()


@pytest.mark.parametrize("end", [LINE_END, len(TEXT)])
def test_range_request_completes_body_without_length(server, target, end):
    first_part = make_response(TEXT[:end], has_length=False, ETag='"1"')
    download_quickly(server.url("/g", first_part, make_range_response(TEXT, ETag='"1"')), target)
    assert (target.read_bytes(), server.starts) == (TEXT, [end])


def test_chunked_body_needs_its_last_chunk(server, target):
    bodies = (
        b"%x\r\n%b\r\n" % (LINE_END, TEXT[:LINE_END]),
        b"%x\r\n%b\r\n0\r\n\r\n" % (len(TEXT), TEXT),
    )
    responses = [
        make_response(body, has_length=False, Transfer_Encoding="chunked") for body in bodies
    ]
    download_quickly(server.url("/g", *responses), target)
    assert (target.read_bytes(), server.requests["/g"]) == (TEXT, 2)


def test_body_longer_than_stated_total_is_rejected(server, target):
    with pytest.raises(DownloadError, match="of a file that has 100"):
        download_quickly(server.url("/g", make_partial_response(TEXT, 0, total=100)), target)


def test_graphml_is_not_taken_for_web_page(server, target):
    body = b'<?xml version="1.0"?>\n<graphml><graph/></graphml>'
    download_quickly(server.url("/g", make_response(body)), target)
    assert target.read_bytes() == body


def test_partial_response_from_byte_zero_is_not_appended(server, target):
    complete_response = make_response(
        BODY, 206, Content_Range=f"bytes 0-{len(BODY) - 1}/{len(BODY)}"
    )
    download_quickly(interrupt_download(server, target, {}, complete_response), target)
    assert target.read_bytes() == BODY


def test_download_stops_retrying_without_progress(server, target):
    with pytest.raises(DownloadError, match="cut"):
        download_quickly(
            server.url("/g", make_range_response(BODY, CUT, obeys=(), ETag='"1"')), target
        )
    assert server.requests["/g"] == 4


@pytest.mark.parametrize(
    "fault", [make_response(b"", 403), lambda handler: None, make_range_response(BODY, CUT)]
)
def test_error_names_redirect_target(server, target, fault):
    with run_server() as second:
        url = server.url("/g", make_response(b"", 302, Location=second.url("/g", fault)))
        with pytest.raises(DownloadError, match=f"redirected to 127.0.0.1:{second.server_port}: "):
            download_quickly(url, target)


def test_full_disk_raises_os_error_and_keeps_partial_file(server, target):
    def fill_disk(received, total):
        if received == CUT:
            raise OSError(errno.EDQUOT, "Disk quota exceeded")

    url = server.url("/g", make_range_response(BODY, ETag='"1"'))
    with pytest.raises(OSError, match="quota"):
        download_quickly(url, target, progress=fill_disk)
    download_quickly(url, target)
    assert (target.read_bytes(), server.starts) == (BODY, [0, CUT])


def test_malformed_url_raises_download_error(target):
    with pytest.raises(DownloadError, match="Invalid"):
        download_quickly("g.gz", target)
