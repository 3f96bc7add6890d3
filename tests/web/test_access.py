import asyncio
from urllib.parse import unquote

import pytest
from aiortc.sdp import candidate_from_sdp
from fastapi import FastAPI, HTTPException
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets import InvalidStatus

from avatar import AvatarError
from avatar.integrations.web import Access, Network, create_app, current_visitor
from avatar.rtc.network import may_probe
from benchmarks.viewer import Refused, Viewer
from tests.web.serving import SMALL, TOKEN, get, hosting, serving

SITE = "https://shop.example"


async def test_other_names_and_other_sites_are_refused(caplog):
    async with serving(access=Access(allow_origins=["HTTPS://Shop.example:443/basket"])) as url:
        assert (await get(url, Origin=url.rstrip("/"))).status_code == 200
        assert (await get(url, Host="localhost:8000")).status_code == 200
        allowed = await get(f"{url}about", Origin=SITE)
        assert allowed.headers["Access-Control-Allow-Origin"] == SITE
        for headers in (
            {"Host": "other.example"},
            {"Host": "other.example", "Origin": "http://other.example"},
            {"Host": "localhost:port"},
            {"X-Forwarded-For": "192.0.2.1"},
            *({"Origin": o} for o in ("http://127.0.0.1:1", "null", "http://shop.example")),
            *({"Origin": o} for o in (f"{SITE}:8443", f"{SITE}.other.example")),
        ):
            for path in ("", "about"):
                refusal = await get(url + path, **headers)
                assert refusal.status_code == 403, headers
                assert "Access-Control-Allow-Origin" not in refusal.headers
        with pytest.raises(InvalidStatus, match="403"):
            async with Viewer().dial(url, headers={"Origin": "https://other.example"}):
                pass
        async with Viewer().dial(url, headers={"Origin": SITE}, connect=False):
            pass
    assert caplog.text.count("'https://other.example'") == 1 and "--allow-origin" in caplog.text


async def test_behind_a_proxy_the_public_name_works_with_the_token_alone():
    access = Access(public_url="https://face.example/maya")
    assert access.link(1) == f"https://face.example/maya/#token={access.token}"
    public = {"Host": "face.example", "Origin": "https://face.example"}
    async with serving(access=access) as url:
        assert (await get(f"{url}about", **public)).status_code == 401
        assert (await get(f"{url}about", **public, Avatar_Token=access.token)).status_code == 200
        assert access.token not in (await get(url, **public)).text


async def test_a_call_needs_the_token():
    async with serving(access=Access(token=TOKEN)) as url:
        for token in ("", TOKEN[:-1], "é"):
            with pytest.raises(Refused, match="denied"):
                async with Viewer().dial(url, token=token):
                    pass
        async with Viewer().dial(url, token=TOKEN) as viewer:
            assert (await viewer.picture.track.recv()).width == 96


def by_cookie(request, token):
    return request.cookies.get("user") == "ann" and "Ann"


async def by_exception(request, token):
    await asyncio.sleep(0)
    if request.cookies.get("user") != "ann":
        raise HTTPException(403)
    return "Ann"


@pytest.mark.parametrize("authorize", [by_cookie, by_exception])
async def test_mounted_in_fastapi_the_app_says_who_may_call(authorize):
    async def agent(channel):
        current_visitor().send(current_visitor().user)
        await asyncio.Future()

    site = FastAPI()
    site.mount("/face", create_app(agent=agent, access=Access(authorize=authorize), **SMALL))
    async with hosting(site) as root:
        url, ann = f"{root}face/", {"Cookie": "user=ann"}
        ours = {"Host": "shop.example", "Origin": SITE}
        assert (await get(f"{url}about", **ann, **ours)).status_code == 200
        assert (await get(f"{url}about", **ours)).status_code == 401
        assert (await get(f"{url}about", **ann, Origin=SITE)).status_code == 403
        assert (await get(f"{url}metrics", **ann)).status_code == 403
        with pytest.raises(Refused, match="denied"):
            async with Viewer().dial(url, headers={"Cookie": "user=bob"}):
                pass
        async with Viewer().dial(url, headers=ann) as viewer:
            assert (await viewer.told("message"))["data"] == "Ann"


async def test_metrics_are_closed_to_strangers_and_to_visitors_but_health_is_open():
    async def status(url, path="metrics", **headers):
        return (await get(url + path, **headers)).status_code

    async with serving() as url:
        assert await status(url) == 200
        assert await status(url, Host="other.example") == 403
        assert await status(url, X_Forwarded_For="192.0.2.1") == 403
        assert await status(url, "healthz", Host="other.example") == 200
    async with serving(access=Access(public_url=SITE, token=TOKEN)) as url:
        assert await status(url) == await status(url, Authorization=f"Bearer {TOKEN}") == 403
    async with serving(access=Access(metrics_token=TOKEN)) as url:
        assert (await status(url), await status(url, Authorization=f"Bearer {TOKEN}")) == (403, 200)


def test_any_other_address_gets_a_token():
    assert Access("127.0.0.1").token is Access("localhost").token is Access("::1").token is None
    tokens = {Access(host).token for host in ("0.0.0.0", "::", "", "192.0.2.1", "face.example")}
    assert len(tokens) == 5 and None not in tokens
    with pytest.raises(AvatarError, match="at least 16"):
        Access("0.0.0.0", token="")


@settings(derandomize=True, max_examples=50)
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=16))
def test_the_link_carries_any_token_whole(token):
    page, _, written = Access("::1", token=token).link(80).partition("#token=")
    assert page == "http://[::1]:80/" and unquote(written) == token
    assert not set(written) & set("&#+\"'<>() ")


def test_ice_servers_are_read_as_people_write_them_and_errors_hide_the_password():
    network = Network([" STUN://a.example:19302 ", "turns:ann:p@ss:%2F@b.example?transport=TCP"])
    stun, turn = network.ice_servers("call", 60)
    assert (stun.urls, turn.urls) == ("stun:a.example:19302", "turns:b.example?transport=tcp")
    assert (turn.username, turn.credential) == ("ann", "p@ss:/")
    for url in ("turn:ann:hunter2@", "turn:ann:hunter2@a:70000", "http://ann:hunter2@a", "turn:a"):
        with pytest.raises(AvatarError) as refusal:
            Network([url])
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "ours, theirs, probed",
    [
        ("192.0.0.9 1 typ srflx", "192.0.0.10 5000", True),  # two anycast addresses, so global
        ("192.0.0.9 1 typ srflx", "192.0.0.10 53", False),
        ("192.0.0.9 1 typ relay", "10.0.0.5 5000", False),
        ("192.0.0.9 1 typ host", "192.0.0.10 5000", False),
        ("10.0.0.1 1 typ relay", "10.0.0.5 5000", True),
        *[
            ("10.0.0.1 1 typ relay", f"{host} 5000", False)
            for host in ("127.0.0.1", "169.254.1.1", "224.0.0.1", "0.0.0.0", "a.local")
        ],
    ],
)
def test_which_named_addresses_may_be_probed(ours, theirs, probed):
    remote, own = (candidate_from_sdp(f"f 1 udp 1 {c}") for c in (f"{theirs} typ host", ours))
    assert may_probe(remote, [own]) is probed
