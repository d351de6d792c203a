"""An HTTP server on the loopback address that sends scripted responses."""

import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def make_response(body, status=200, length=None, has_length=True, **headers):
    """Return a handler that sends `body`, then closes the connection.

    A `length` greater than the body's truncates it. Without `has_length`, only the end of the
    connection delimits the body.
    """

    def send_response(handler):
        handler.send_response_only(status)
        if has_length:
            handler.send_header("Content-Length", str(length or len(body)))
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return send_response


def make_range_response(body, cut_at=None, obeys=("Range", "If-Range"), **validators):
    """Return a handler that serves ranges of `body`, and disconnects at its byte `cut_at`.

    `obeys` names the request headers that it does not ignore.
    """

    def send_response(handler):
        request = {name: handler.headers[name] for name in obeys if name in handler.headers}
        start, status, headers = 0, 200, dict(validators)
        if "Range" in request and request.get("If-Range") in (None, *validators.values()):
            start = int(request["Range"].removeprefix("bytes=").removesuffix("-"))
            status, span = (206, f"{start}-{len(body) - 1}") if start < len(body) else (416, "*")
            headers["Content_Range"] = f"bytes {span}/{len(body)}"
        handler.server.starts.append(start)
        make_response(body[start:cut_at], status, len(body[start:]), **headers)(handler)

    return send_response


def send_stalled_response(handler):
    make_response(b"0 1\n", length=1000)(handler)
    handler.server.closing.wait()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        answers = self.server.answers.get(self.path, [make_response(b"", 404)])
        self.server.requests[self.path] += 1
        answers[min(self.server.requests[self.path], len(answers)) - 1](self)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers, self.requests, self.closing = {}, Counter(), threading.Event()
        self.starts = []
        """The byte from which each `ranged` answer was sent."""

    def url(self, path, *answers):
        """Return the URL of `path`, which sends `answers` in turn and then repeats the last."""
        if answers:
            self.answers[path] = answers
        return f"http://127.0.0.1:{self.server_port}{path}"


@contextmanager
def run_server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
