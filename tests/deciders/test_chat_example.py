import json
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from avatar import Face
from tests.conversation import wearing

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat_decider.py"


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, asked))
        message = {"role": "assistant", "content": self.server.replies.pop(0)}
        body = json.dumps({"choices": [{"index": 0, "message": message}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Chat) as server:
        server.asked = []
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "unused")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_it_asks_once_a_sentence_offers_the_apps_names_and_outlives_nonsense(
    server, tmp_path, monkeypatch, caplog
):
    (path := tmp_path / "more.toml").write_text("[expressions.stern]\nshapes = { browDown = 1 }")
    monkeypatch.setenv("VOCABULARY", str(path))
    server.replies = ["I am only a model.", '```json\n{"expression": "stern", "why": "rude"}\n```']
    face = Face(None, vocabulary=path, decider=runpy.run_path(str(EXAMPLE))["decide"])
    for words in ("Hello.", " You", " fool!"):
        face.transcript(words, "input")
    assert wearing(face.frame(at=1).pose) == "stern"
    assert len(server.asked) == 2 and "JSONDecodeError" in caplog.text
    address, request = server.asked[-1]
    instructions, passage = (message["content"] for message in request["messages"])
    assert address == "/v1/chat/completions" and '"stern"' in instructions
    assert json.loads(passage)["sentence"] == "You fool!"
