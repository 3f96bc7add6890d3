"""The page of `avatar serve`, with an agent and limits of your own.

    OPENAI_API_KEY=... python examples/web_app.py

Then open http://127.0.0.1:8000. With no key it plays the demo.
"""

import os

import uvicorn
from openai import AsyncOpenAI

from avatar.integrations.web import Agent, create_app
from avatar.live import Settings

settings = Settings(
    transport="websocket", voice="cedar", instructions="You are Theo, a hotel's concierge."
)
agent = Agent(AsyncOpenAI(), settings) if os.environ.get("OPENAI_API_KEY") else None
app = create_app(["theo"], agent, max_calls=2, max_minutes=5, calm=True)

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=8000)
