"""Real browsers, NATs, coturn and nginx, in network namespaces."""

import asyncio
import json
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.web.browser import chromium, notice, press, received, start, visit
from tests.web.namespaces import FORWARDED_UDP, INTERNET, SERVER_NAT, small_internet
from tests.web.serving import TOKEN, command, process, program, until

SECRET = "shared-with-coturn"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

SELECTED_PAIR = """async () => {
  const stats = await peers.at(-1).getStats();
  const transport = [...stats.values()].find(({ type }) => type === "transport");
  const pair = stats.get(transport.selectedCandidatePairId);
  return [stats.get(pair.localCandidateId), stats.get(pair.remoteCandidateId)];
}"""


@pytest.fixture
def net():
    with small_internet() as namespaces:
        yield namespaces


def browser_in(net, folder):
    hosts = f"MAP face.test {SERVER_NAT}, EXCLUDE {SERVER_NAT}, EXCLUDE {INTERNET}"
    return chromium(launcher=net.visitor.launcher(folder), hosts=hosts)


async def listening(namespace, port):
    await until(lambda: f":{port} " in namespace.run("ss -ltn"))


@asynccontextmanager
async def coturn(net, folder, *accounts):
    settings = [f"--listening-ip={INTERNET}", "--realm=test", "--relay-threads=0", *accounts]
    files = [f"--pidfile={folder}/pid", f"--db={folder}/db", "--log-file=stdout"]
    run = [program("turnserver"), "-n", "--no-cli", "--no-tls", "--no-dtls", *settings, *files]
    async with process(*net.internet.inside, *run, **QUIET):
        await listening(net.internet, 3478)
        yield


@asynccontextmanager
async def behind_nat(net, port, *options):
    """The server, and its link as visitors reach it."""
    where = ["--host", "0.0.0.0", "--port", port, "--demo"]
    async with command(*where, *options, inside=net.server.inside) as (server, link):
        yield server, link.replace("localhost", SERVER_NAT)


async def test_stun_gets_through_two_nats_and_without_it_the_page_says_why(net, tmp_path):
    async def without():
        async with behind_nat(net, 8001) as (_, link), visit(browser, link, permissions=[]) as page:
            await press(page, "Play the demo")
            await notice(page, "could not connect")

    async def with_stun():
        async with (
            behind_nat(net, 8000, "--ice-server", f"stun:{INTERNET}") as (_, link),
            visit(browser, link, permissions=[]) as page,
        ):
            await start(page)
            ours, theirs = await page.evaluate(SELECTED_PAIR)
            assert ours["candidateType"] != "relay" and theirs["address"] == SERVER_NAT
            net.visitor.run(block_udp())  # the WebSocket lives on, and says nothing of it
            await page.get_by_text("Reconnecting").wait_for()
            await notice(page, "connection was lost", timeout_s=10)

    async with coturn(net, tmp_path, "--stun-only"), browser_in(net, tmp_path) as browser:
        await asyncio.gather(without(), with_stun())


def block_udp():
    chains = "".join(
        f"chain {hook} {{ type filter hook {hook} priority 0; meta l4proto udp drop; }}\n"
        for hook in ("input", "output")
    )
    return f"echo 'table ip firewall {{\n{chains}}}' | nft -f -"


@pytest.mark.parametrize(
    "accounts, user, options",
    [
        (["--lt-cred-mech", "--user=face:p@ss"], "face:p%40ss@", []),
        (["--use-auth-secret", f"--static-auth-secret={SECRET}"], "", ["--turn-secret", SECRET]),
    ],
    ids=["password", "secret"],
)
async def test_turn_carries_a_visitor_whose_udp_is_blocked(net, tmp_path, accounts, user, options):
    net.visitor.run(block_udp())
    url = f"turn:{user}{INTERNET}:3478?transport=tcp"
    async with (
        coturn(net, tmp_path, *accounts),
        behind_nat(net, 8000, "--ice-server", url, *options) as (_, link),
        browser_in(net, tmp_path) as browser,
        visit(browser, link, permissions=[]) as page,
    ):
        await start(page)
        ours, _ = await page.evaluate(SELECTED_PAIR)
        assert (ours["candidateType"], ours["relayProtocol"]) == ("relay", "tcp")
        assert SECRET not in await page.evaluate("JSON.stringify(peers[0].getConfiguration())")
        while (await received(page))["audio"]["totalAudioEnergy"] < 0.01:
            await asyncio.sleep(0.1)


@asynccontextmanager
async def nginx(net, folder):
    """With the `location` block that the deployment page gives."""
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    location = re.search(r"```nginx\n(.*?)```", page, re.DOTALL)[1]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    certify = [
        program("openssl"),
        "req",
        "-x509",
        *key,
        "-subj",
        "/CN=face.test",
        "-out",
        "cert.pem",
    ]
    subprocess.run(certify, cwd=folder, check=True, **QUIET)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root; pid pid; events {{}}
        http {{
          access_log off; {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
          server {{
            listen 8443 ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            {location}
          }}
        }}""")
    run = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    async with process(*net.server.inside, *run):
        await listening(net.server, 8443)
        yield


async def test_a_call_through_an_https_proxy_to_a_forwarded_port(net, tmp_path):
    options = ["--stand-in", "--port", 8000, "--public-url", "https://face.test:8443/face"]
    options += ["--public-address", SERVER_NAT, "--udp-ports", "50000-50003"]
    async with (
        nginx(net, tmp_path),
        command(*options, inside=net.server.inside) as (_, link),
        browser_in(net, tmp_path) as browser,
        visit(browser, link, ignore_https_errors=True) as page,
    ):
        assert link.startswith("https://face.test:8443/face/#token=")
        await start(page)
        await page.get_by_text("Welcome").wait_for()
        _, theirs = await page.evaluate(SELECTED_PAIR)
        assert theirs["address"] == SERVER_NAT and theirs["port"] in FORWARDED_UDP
        statuses = "Promise.all(['metrics', 'healthz'].map(async (p) => (await fetch(p)).status))"
        assert await page.evaluate(statuses) == [403, 200]


FIREFOX_PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "media.gmp-manager.updateEnabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
}
FIREFOX_PAGE = f"""<!doctype html>
<script type="module" src="http://127.0.0.1:8000/avatar-face.js"></script>
<avatar-face token="{TOKEN}"></avatar-face>
<script type="module">
  const face = document.querySelector("avatar-face"), states = [];
  const report = (more) => dump(`REPORT ${{JSON.stringify({{ states, ...more }})}}\\n`);
  onerror = (error) => report({{ error }});
  face.addEventListener("statechange", ({{ detail }}) =>
    detail.reason ? report(detail) : states.push(detail.state));
  await face.start();
  const video = face.shadowRoot.querySelector("video");
  while (!face.captions.length || video.mozPaintedFrames < 5)
    await new Promise((wake) => setTimeout(wake, 100));
  report({{ width: video.videoWidth, said: face.captions[0].text }});
</script>"""


async def test_firefox_holds_a_call_from_another_origin(net, tmp_path):
    firefox, inside = program("firefox-esr"), net.server.inside
    (tmp_path / "index.html").write_text(FIREFOX_PAGE)
    lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in FIREFOX_PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    site = "http://127.0.0.1:9000"
    options = ["--stand-in", "--port", 8000, "--token", TOKEN, "--allow-origin", site]
    files = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path, 9000]
    run = [firefox, "--headless", "--no-remote", "--profile", tmp_path, site]
    output = QUIET | {"stdout": subprocess.PIPE, "env": os.environ | {"HOME": str(tmp_path)}}
    async with (
        process(*inside, *files, **QUIET),
        command(*options, "--max-calls", 1, inside=inside),
        process(*inside, *run, **output) as browser,
    ):
        await browser.stdout.readuntil(b"REPORT ")
        report = json.loads(await browser.stdout.readline())
    assert report.pop("said").startswith("Welcome"), report
    assert {"connecting", "live"} <= set(report.pop("states"))
    assert report == {"width": 64}
