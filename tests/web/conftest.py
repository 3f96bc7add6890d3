import pytest_asyncio

from tests.conversation import speech, write_wav
from tests.web.browser import chromium


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(tmp_path_factory):
    voice = write_wav(tmp_path_factory.mktemp("browser") / "voice.wav", speech(3, voice="user"))
    async with chromium(voice) as running:
        yield running
