"""A webhook on loopback, which can be told to fail."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "T000/hunter2"


class Receiver(ThreadingHTTPServer):
    """`attempts` holds every request, and `bodies` those that were accepted."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/services/{SECRET}"
        self.attempts, self.bodies = [], []
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()

    @property
    def states(self):
        return [body["state"] for body in self.bodies]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        self.server.attempts.append(self)
        if status == 200:
            self.server.bodies.append(self.body)
        self.server.answering.wait()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Location", self.server.url)
            self.end_headers()
            self.wfile.write(self.server.url.encode())

    def log_message(self, *_):
        pass
