"""The page, in real Chromium."""

import asyncio

from avatar.integrations.web import Access
from tests.conversation import speech, write_wav
from tests.web.browser import chromium, received, visit
from tests.web.serving import TOKEN, serving, serving_live, until

MARKUP = "<img src=x onerror=alert(1)>"

# How many pixels around the mouth differ from when this was first run.
MOVED = """() => {
  const canvas = new OffscreenCanvas(256, 256).getContext("2d");
  canvas.drawImage(document.querySelector("video"), 0, 0);
  const { data } = canvas.getImageData(108, 134, 40, 32);
  window.rest ??= data;
  return data.filter((value, i) => i % 4 == 1 && Math.abs(value - rest[i]) > 70).length;
}"""


async def test_a_visitor_talks_and_sees_the_answer_spoken(tmp_path):
    microphone = write_wav(tmp_path / "microphone.wav", speech(3, voice="user"))
    options = {"size": (256, 256), "calm": True, "max_calls": 1}
    async with chromium(microphone) as browser, serving_live(**options) as (url, live):
        page, errors = await visit(browser, url), []
        page.on("pageerror", lambda error: errors.append(error))
        await page.get_by_role("button", name="Start talking").click()
        await until(lambda: live.sessions and live.session.voiced_s > 0.2)
        await page.wait_for_selector("video.playing")
        await page.evaluate(MOVED)
        await asyncio.sleep(0.5)
        assert await page.evaluate(MOVED) < 20
        assert (await received(page))["audio"]["totalAudioEnergy"] < 1e-3

        live.session.agent_says(MARKUP, sound=speech(8, 24_000))
        while await page.evaluate(MOVED) < 40:
            await asyncio.sleep(0.02)
        await page.get_by_text(MARKUP).wait_for()
        assert await page.locator("#captions img").count() == 0
        while (streams := await received(page))["audio"]["totalAudioEnergy"] < 0.01:
            await asyncio.sleep(0.1)
        assert streams["video"]["framesDecoded"] > 3 and streams["video"]["frameWidth"] == 256

        await page.get_by_role("button", name="Mute").click()
        while True:
            heard, voiced = live.session.heard_s, live.session.voiced_s
            await until(lambda heard=heard: live.session.heard_s > heard + 0.6)
            if live.session.voiced_s == voiced:
                break

        second = await visit(browser, url)
        await second.get_by_role("button", name="Start talking").click()
        await second.get_by_role("alert").get_by_text("busy").wait_for()

        await page.close()
        await until(lambda: live.session.close_reason)
    assert not errors


async def test_on_a_phone_the_demo_needs_the_link_and_no_microphone():
    phone = {"viewport": {"width": 360, "height": 640}, "permissions": []}
    async with chromium() as browser, serving(access=Access(token=TOKEN)) as url:
        page = await visit(browser, url, **phone)
        await page.get_by_role("alert").get_by_text("token").wait_for()
        await page.goto(f"{url}#token={TOKEN}")
        await page.get_by_text("Theo").click()
        await page.get_by_role("heading", name="Meet Theo").wait_for()
        await page.get_by_role("button", name="Play the demo").click()
        await page.wait_for_selector("video.playing")
        await page.wait_for_selector("#captions p")
        box = await page.get_by_role("button", name="End").bounding_box()
        assert box["x"] + box["width"] <= 360 and box["y"] + box["height"] <= 640
        await page.get_by_role("button", name="End").click()
        await page.get_by_role("button", name="Play the demo").wait_for()


async def test_a_browser_that_cannot_use_loopback_asks_again_on_the_same_line():
    async with chromium() as browser, serving(max_calls=1) as url:
        page = await visit(browser, url)
        await page.evaluate("""() => {
          RTCPeerConnection.prototype.setRemoteDescription = () =>
            delete RTCPeerConnection.prototype.setRemoteDescription;
        }""")
        await page.get_by_role("button", name="Play the demo").click()
        await page.wait_for_selector("video.playing")
        assert await page.evaluate("gaveUp")
