"""The application's own functions: calling them safely, and offering them to Responses."""

import asyncio
import concurrent.futures
import contextvars
import inspect
import json
import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any

import openai
from pydantic import TypeAdapter, ValidationError, validate_call

from avatar.agents.gpt_live.delegation import Tool
from avatar.agents.gpt_live.settings import Json
from avatar.agents.gpt_live.state import as_json
from avatar.base.textfiles import explain
from avatar.errors import AvatarError

log = logging.getLogger(__name__)

MAX_ROUNDS = 8
MAX_TOOL_OUTPUT = 100_000  # characters


async def invoke(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A plain function gets a thread that cannot hold up the sound, nor the program's exit."""
    outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args, **kwargs))
            except BaseException as error:
                outcome.set_exception(error)

    if inspect.iscoroutinefunction(function):
        run()
    else:
        in_context = contextvars.copy_context().run
        threading.Thread(target=in_context, args=[run], name="avatar-handler", daemon=True).start()
    try:
        result = await asyncio.wrap_future(outcome)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:  # it would stop the loop with the session still open
        raise RuntimeError("The application's code called exit().") from error


async def run_tools(
    client: openai.AsyncOpenAI,
    conversation: list[Json],
    tools: Sequence[Tool],
    instructions: str,
    model: str,
) -> str:
    """The function-call loop, to the final answer. Each request carries all that went before,
    since organisations with zero data retention cannot name a stored response.
    """
    by_name = {tool.__name__: tool for tool in tools}
    offered: Any = [_definition(tool) for tool in tools]
    items: Any = [*conversation]
    for _ in range(MAX_ROUNDS):
        response = await client.responses.create(
            model=model,
            input=items,
            instructions=instructions or openai.omit,
            tools=offered,
            store=False,
            include=["reasoning.encrypted_content"],
        )
        if response.status in ("failed", "incomplete", "cancelled"):
            raise AvatarError(f"Responses gave no full answer: its status is {response.status}.")
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            if not response.output_text.strip():
                raise AvatarError("Responses gave an empty answer.")
            return response.output_text
        items += [item.to_dict(warnings=False) for item in response.output]
        items += [
            {
                "type": "function_call_output",
                "call_id": call.call_id,
                "output": await _output(by_name, call.name, call.arguments),
            }
            for call in calls
        ]
    raise AvatarError(f"Responses was still calling tools after {MAX_ROUNDS} rounds.")


def _definition(tool: Any) -> Json:
    return {
        "type": "function",
        "name": tool.__name__,
        "description": inspect.getdoc(tool),
        "parameters": TypeAdapter(tool).json_schema(),
        "strict": False,  # strict schemas have no optional arguments; ours are checked on arrival
    }


async def _output(tools: dict[str, Tool], name: str, arguments: str) -> str:
    """A fault goes back to the model, which can correct itself or tell the user."""
    try:
        if name not in tools:
            raise AvatarError(f"There is no tool {name!r}.")
        result = await invoke(validate_call(tools[name]), **json.loads(arguments or "{}"))
        output = result if isinstance(result, str) else as_json(result)
    except Exception as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        log.warning("The tool %s failed: %s", name, cause)
        output = json.dumps({"error": f"{type(error).__name__}: {cause}"})
    return output[:MAX_TOOL_OUTPUT]
