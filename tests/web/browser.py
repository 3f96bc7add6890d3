"""Chromium, kept on loopback, with a recording for a microphone."""

import shutil
from contextlib import asynccontextmanager

import pytest

_FLAGS = [
    "--allow-loopback-in-peer-connection",
    # The first would announce this machine by multicast, and the next two search the network.
    "--disable-features=WebRtcHideLocalIpsWithMdns,MediaRouter,DialMediaRouteProvider,"
    "OptimizationHints,Translate",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-gpu",
    "--use-fake-device-for-media-stream",
]

# Keeps the page's connections where a test can ask for their statistics, and keeps them on
# loopback even when the page gives up on it.
_KEEP_PEERS = """
window.peers = [];
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(...settings) { super(...settings); peers.push(this); }
};
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) {
  window.gaveUp ||= text.includes('"loopback":false');
  send.call(this, text.replace('"loopback":false', '"loopback":true'));
};
"""


@asynccontextmanager
async def chromium(microphone=None):
    playwright = pytest.importorskip("playwright.async_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not on PATH.")
    flags = _FLAGS + [f"--use-file-for-fake-audio-capture={microphone}"] * bool(microphone)
    async with playwright.async_playwright() as driver:
        browser = await driver.chromium.launch(executable_path=program, args=flags)
        try:
            yield browser
        finally:
            await browser.close()


async def visit(browser, url, **settings):
    page = await browser.new_page(**{"permissions": ["microphone"]} | settings)
    await page.add_init_script(_KEEP_PEERS)
    await page.goto(str(url))
    return page


async def received(page):
    """The statistics of the incoming streams, by kind."""
    return await page.evaluate("""async () => Object.fromEntries(
        [...(await peers.at(-1).getStats()).values()]
          .filter((entry) => entry.type === "inbound-rtp").map((entry) => [entry.kind, entry]))""")
