"""Chromium, kept on loopback, with a recording for a microphone."""

import shutil
from contextlib import asynccontextmanager

import pytest

_FLAGS = [
    "--allow-loopback-in-peer-connection",
    # The first would announce this machine by multicast, and the next two search the network.
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter,DialMediaRouteProvider,"
    "OptimizationHints,Translate",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-gpu",
    "--use-fake-device-for-media-stream",
]

# Keeps the page's connections and microphones where a test can look at them.
_KEEP = """
window.peers = [];
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(...settings) { super(...settings); peers.push(this); }
};
window.microphones = [];
const ask = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
if (ask) navigator.mediaDevices.getUserMedia = async (wanted) => {
  const stream = await ask(wanted);
  microphones.push(...stream.getTracks());
  return stream;
};
Object.defineProperty(window, "face", { get: () => document.querySelector("avatar-face") });
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) {
  window.gaveUp ||= text.includes('"loopback":false');
  send.call(this, text.replace('"loopback":false', '"loopback":true'));  // so it stays there
};
"""


@asynccontextmanager
async def chromium(microphone=None, *, launcher=None, hosts="EXCLUDE 127.0.0.1"):
    """`launcher` makes a program that runs Chromium. Only `hosts` can be reached."""
    playwright = pytest.importorskip("playwright.async_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on PATH.")
    flags = [*_FLAGS, f"--host-resolver-rules={hosts}, MAP * ~NOTFOUND"]
    flags += [f"--use-file-for-fake-audio-capture={microphone}"] * bool(microphone)
    async with playwright.async_playwright() as driver:
        path = launcher(program) if launcher else program
        browser = await driver.chromium.launch(executable_path=path, args=flags)
        try:
            yield browser
        finally:
            await browser.close()


@asynccontextmanager
async def visit(browser, url, **settings):
    """A page in a fresh profile. An uncaught error in its scripts fails the test."""
    context = await browser.new_context(**{"permissions": ["microphone"]} | settings)
    page, errors = await context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    try:
        await page.add_init_script(_KEEP)
        await page.goto(url)
        yield page
    finally:
        await context.close()
    assert not errors, errors


async def press(page, name):
    await page.get_by_role("button", name=name).click()


async def reach(page, state, timeout_s=30):
    await page.wait_for_selector(f"avatar-face[state={state}]", timeout=1000 * timeout_s)


async def start(page):
    await page.locator("#start").click()
    await reach(page, "live")
    await page.wait_for_selector("video.playing")


async def notice(page, text, timeout_s=30):
    await page.get_by_role("alert").get_by_text(text).wait_for(timeout=1000 * timeout_s)


async def received(page):
    """The statistics of the incoming streams, by kind."""
    return await page.evaluate("""async () => Object.fromEntries(
        [...(await peers.at(-1).getStats()).values()]
          .filter((entry) => entry.type === "inbound-rtp").map((entry) => [entry.kind, entry]))""")
