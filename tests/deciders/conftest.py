import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.deciders.talk import KEY


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.gate.wait()
        known = (self.path, self.headers["Authorization"]) == (server.path, f"Bearer {KEY}")
        body = json.dumps(server.reply).encode()
        self.send_response(server.status if known else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service(monkeypatch):
    """OPENAI_BASE_URL, which answers its `path` with its `reply` while its `gate` is open."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.asked, server.gate, server.status = [], threading.Event(), 200
        server.gate.set()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.gate.set()
        server.shutdown()
