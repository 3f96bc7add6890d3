"""A café's own site with the face in it, and a tool that fills the basket on the page.

    pip install fastapi
    OPENAI_API_KEY=... python examples/fastapi_site.py

Then open http://127.0.0.1:8000 and order something. With no key, a scripted customer does.
"""

import asyncio
import os
import secrets
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Literal

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from openai import AsyncOpenAI

from avatar.integrations.web import Access, Agent, create_app, current_visitor
from avatar.live import Delegation, Outcome, Request, Settings, predicate
from avatar.live.standin import StandIn

SETTINGS = Settings(
    transport="websocket",
    instructions="You are Theo, who serves espresso, latte and croissants. Delegate every order.",
)
sessions: set[str] = set()  # in place of your own accounts


def signed_in(request, token):
    """Who may call. What it returns is `current_visitor().user`: here, an empty basket."""
    return request.cookies.get("cafe") in sessions and {"basket": Counter()}


def add_to_basket(item: Literal["espresso", "latte", "croissant"], count: int) -> dict:
    """Add to the customer's order, or take from it with a negative count."""
    visitor = current_visitor()
    basket = visitor.user["basket"]
    basket += Counter({item: count})
    visitor.send({"basket": basket})  # the page's element fires `message`
    return basket


async def take_order(request: Request) -> Outcome:
    return Outcome(await request.hand_off([add_to_basket], "Confirm the order in one sentence."))


ORDERS = Delegation([predicate("order", "Is the customer ordering?")], take_order)


def create_site(agent) -> FastAPI:
    site = FastAPI()
    site.mount(
        "/face", create_app(["theo"], agent, access=Access(authorize=signed_in), size=(512, 512))
    )

    @site.get("/")
    def home():
        sessions.add(session := secrets.token_urlsafe())  # a real site would ask for a password
        page = FileResponse(Path(__file__).with_suffix(".html"))
        page.set_cookie("cafe", session, httponly=True, samesite="strict")
        return page

    return site


def scripted(stand_in: StandIn):
    """The stand-in understands nothing, so it is told what was said and which tool to call."""

    async def agent(channel):
        talking = asyncio.create_task(Agent(stand_in.client(), SETTINGS, ORDERS)(channel))
        try:
            while not channel.ready and not talking.done():
                await asyncio.sleep(0.1)
            order = {"add_to_basket": {"item": "latte", "count": 2}}
            stand_in.responses.extend([order, "Two lattes, coming up."])
            stand_in.session.user_says("Two lattes, please.", {"order": True}, delegate=True)
            await talking
        finally:
            talking.cancel()

    return agent


if __name__ == "__main__":
    with nullcontext() if os.environ.get("OPENAI_API_KEY") else StandIn() as stand_in:
        agent = scripted(stand_in) if stand_in else Agent(AsyncOpenAI(), SETTINGS, ORDERS)
        uvicorn.run(create_site(agent), host="127.0.0.1", port=8000)
