"""How media gets between a server and its visitors: STUN, TURN, a public address and UDP ports."""

import base64
import hmac
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from ipaddress import IPv4Address, ip_address
from urllib.parse import unquote

from aiortc import RTCIceCandidate, RTCIceServer

from avatar.errors import AvatarError

_ICE_URL = re.compile(
    r"(?P<scheme>stun|turns?):(?://)?(?:(?P<user>[^:]+):(?P<password>.+)@)?"
    r"(?P<host>[a-z0-9][a-z0-9.-]*)(?::(?P<port>[0-9]{1,5}))?/?"
    r"(?:\?transport=(?P<transport>udp|tcp))?",
    re.IGNORECASE | re.ASCII,
)
_FIRST_USER_PORT = 1024


class Network:
    """With no arguments, visitors must reach one of the machine's own addresses over UDP.

    `ice_servers` are URLs such as `turn:user:password@host:3478`. With `turn_secret`, a TURN URL
    needs no password: each call gets one that expires. `public_address` is where a NAT in front
    of this machine forwards `udp_ports`, the first and last port that media may use.
    """

    def __init__(
        self,
        ice_servers: Sequence[str] = (),
        *,
        turn_secret: str | None = None,
        public_address: str | None = None,
        udp_ports: tuple[int, int] | None = None,
    ) -> None:
        urls = [ice_servers] if isinstance(ice_servers, str) else ice_servers
        self._servers = [_parse_ice_url(url, bool(turn_secret)) for url in urls]
        self._secret = turn_secret or ""
        self.public_address = None if public_address is None else _parse_address(public_address)
        if udp_ports and not _FIRST_USER_PORT <= udp_ports[0] <= udp_ports[1] <= 65535:
            raise AvatarError(
                f"UDP ports lie from {_FIRST_USER_PORT} to 65535, the lower first: 50000-50099."
            )
        self.udp_ports = range(udp_ports[0], udp_ports[1] + 1) if udp_ports else None

    @property
    def crosses_nat(self) -> bool:
        return bool(self._servers or self.public_address)

    def ice_servers(self, user: str, lifetime_s: float) -> list[RTCIceServer]:
        """With credentials from the secret, as in the TURN REST API, where a URL had none."""
        name = f"{round(time.time() + lifetime_s)}:{user}"
        password = base64.b64encode(hmac.digest(self._secret.encode(), name.encode(), "sha1"))
        return [
            replace(server, username=name, credential=password.decode())
            if server.urls.startswith("turn") and not server.username  # type: ignore[union-attr]
            else server
            for server in self._servers
        ]


def may_probe(remote: RTCIceCandidate, own: Iterable[RTCIceCandidate]) -> bool:
    """Whether to send connectivity checks to an address that a visitor has merely named.

    They open our NAT, or our relay, to the visitor. They must not reach the network that we are
    on, so a private address counts only if our STUN or TURN server is on a private network too.
    """
    try:
        address = ip_address(remote.ip)
    except ValueError:  # an mDNS name, which is resolved by multicast
        return False
    outside = [ip_address(c.ip) for c in own if c.type != "host"]
    special = address.is_loopback or address.is_link_local or address.is_multicast
    if not outside or special or address.is_unspecified or address.version != 4:
        return False
    usable = remote.protocol.lower() == "udp" and _FIRST_USER_PORT <= remote.port <= 65535
    return usable and (address.is_global or not any(a.is_global for a in outside))


def _parse_ice_url(url: str, has_secret: bool) -> RTCIceServer:
    """Errors leave the URL out, since it may hold a password."""
    parts = _ICE_URL.fullmatch(url.strip())
    if not parts or not 0 < int(parts["port"] or 1) < 65536:
        raise AvatarError(
            "An ICE server is stun:HOST:PORT, or turn:USER:PASSWORD@HOST:PORT?transport=tcp, "
            "or the same with turns:. The port and the transport may be left out."
        )
    scheme, transport = parts["scheme"].lower(), (parts["transport"] or "").lower()
    address = f"{scheme}:{parts['host']}" + (f":{parts['port']}" if parts["port"] else "")
    if scheme == "stun":
        return RTCIceServer(address)
    address += f"?transport={transport}" if transport else ""
    if parts["user"]:
        return RTCIceServer(address, unquote(parts["user"]), unquote(parts["password"]))
    if not has_secret:
        raise AvatarError(f"{address} needs USER:PASSWORD@ before its host, or a TURN secret.")
    return RTCIceServer(address)


def _parse_address(text: str) -> str:
    try:
        return str(IPv4Address(text.strip()))
    except ValueError:
        raise AvatarError(f"{text!r} is not an IPv4 address. Write it as 203.0.113.7.") from None
