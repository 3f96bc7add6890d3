"""A decider that asks any OpenAI-compatible chat endpoint: OpenAI, Ollama, vLLM, llama.cpp.

export OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=unused CHAT_MODEL=llama3.2
avatar render talk.wav --transcript talk.srt --decider examples/chat_decider.py:decide -o talk.mp4

Set VOCABULARY to the file that you give as --vocabulary, and the model may choose its names too.
"""

import json
import os

from openai import OpenAI

from avatar import Speech
from avatar.vocabulary import QUESTIONS, Vocabulary

MODEL = os.environ.get("CHAT_MODEL", "gpt-6-luna")
SPEAKERS = {"input": ("user", "assistant"), "output": ("assistant", "user")}

client = OpenAI(timeout=10, max_retries=0)
vocabulary = Vocabulary.load(os.environ.get("VOCABULARY"))
choices = {question: list(vocabulary.choices(question)) for question in QUESTIONS}
INSTRUCTIONS = f"""You direct the face of a voice assistant. Choose how it looks during "sentence":
a listener's reaction if the user says it, and the face that goes with it if the assistant does.
Facts and requests are neutral, with no gesture. Never smile at bad news.
Reply with one JSON object, which has one choice for each of these keys: {json.dumps(choices)}"""


def decide(speech: Speech) -> dict[str, str | None] | None:
    if not speech.finished:
        return None  # one request for each sentence; without this, it reacts in mid-sentence
    speaker, listener = SPEAKERS[speech.direction]
    passage = {
        f"the {listener} said": speech.reply_to,
        f"then the {speaker} said": speech.before,
        "speaker": speaker,
        "sentence": speech.text,
    }
    reply = client.chat.completions.create(
        model=MODEL,
        messages=[
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": json.dumps(passage, ensure_ascii=False)},
        ],
        response_format={"type": "json_object"},
    )
    text = reply.choices[0].message.content or ""
    answer = json.loads(text[text.find("{") : text.rfind("}") + 1])  # some models add a code fence
    return {question: answer.get(question) for question in QUESTIONS}
