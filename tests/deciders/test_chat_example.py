import json
import runpy
from pathlib import Path

from avatar import Face
from tests.conversation import wearing

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat_decider.py"


def chat_reply(content):
    return {"choices": [{"index": 0, "message": {"role": "assistant", "content": content}}]}


def test_it_asks_once_a_sentence_offers_the_apps_names_and_outlives_nonsense(
    service, tmp_path, monkeypatch, caplog
):
    (path := tmp_path / "more.toml").write_text("[expressions.stern]\nshapes = { browDown = 1 }")
    monkeypatch.setenv("VOCABULARY", str(path))
    service.path, service.reply = "/v1/chat/completions", chat_reply("I am only a model.")
    face = Face(None, vocabulary=path, decider=runpy.run_path(str(EXAMPLE))["decide"])
    for words in ("Hello.", " You", " fool!"):
        face.transcript(words, "input")
        service.reply = chat_reply('```json\n{"expression": "stern", "why": "rude"}\n```')
    assert wearing(face.frame(at=1).pose) == "stern"
    assert len(service.asked) == 2 and "JSONDecodeError" in caplog.text
    instructions, passage = (message["content"] for message in service.asked[-1]["messages"])
    assert '"stern"' in instructions
    assert json.loads(passage)["sentence"] == "You fool!"
