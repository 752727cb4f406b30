"""A proxy in front of MinIO, which notes each request and can throttle writes."""

import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

THROTTLED = b"<Error><Code>TooManyRequests</Code></Error>"


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    status: int

    @property
    def is_listing(self):
        return "list-type=2" in self.path


class S3Proxy(ThreadingHTTPServer):
    """After a write, it answers 429 to writes of that key for `seconds_between_writes`."""

    def __init__(self, minio):
        super().__init__(("127.0.0.1", 0), Handler)
        self.minio_port = minio.port
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.seconds_between_writes = 0
        self._last_writes = {}
        self._lock = threading.Lock()

    def admits_write(self, path):
        with self._lock:
            now = time.monotonic()
            last = self._last_writes.get(path)
            if last is not None and now - last < self.seconds_between_writes:
                return False
            self._last_writes[path] = now
            return True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command in ("PUT", "DELETE") and not self.server.admits_write(self.path):
            status, headers, content = 429, [("Content-Length", len(THROTTLED))], THROTTLED
        else:
            status, headers, content = self.ask_minio(body)
        self.server.requests.append(Request(self.command, self.path, self.headers, status))
        self.send_response_only(status)
        for name, value in [*headers, ("Connection", "close")]:
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def ask_minio(self, body):
        # The Host header is signed, so it stays as it is.
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        connection = HTTPConnection("127.0.0.1", self.server.minio_port, timeout=60)
        try:
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()
        finally:
            connection.close()
