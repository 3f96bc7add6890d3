"""A small internet of network namespaces. None of it is joined to this machine's network.

visitor 10.0.2.2 -- NAT .3 -- internet 198.51.100.1 -- .2 NAT -- 10.0.1.2 server
"""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from tests.web.serving import program

INTERNET, SERVER_NAT, VISITOR_NAT = (f"198.51.100.{n}" for n in (1, 2, 3))
FORWARDED_UDP = range(50000, 50004)

_NAT = """table ip router {{
  chain unasked {{ type filter hook input priority 0; policy drop; }}
  chain inward {{ type nat hook prerouting priority -100; {forwards} }}
  chain outward {{ type nat hook postrouting priority 100; oifname outside masquerade; }}
}}"""
_FORWARDS = (
    "iifname outside tcp dport 8000-8443 dnat to 10.0.1.2; "
    f"iifname outside udp dport {FORWARDED_UDP[0]}-{FORWARDED_UDP[-1]} dnat to 10.0.1.2;"
)


class Namespace:
    """`inside` goes before a command that is to run there."""

    def __init__(self, stack, parent=None):
        make = [*parent.inside, "unshare", "-n"] if parent else [program("unshare"), "-rn"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        holder = stack.enter_context(subprocess.Popen([*make, "sh", "-c", "echo; cat"], **pipes))
        if not holder.stdout.readline():
            pytest.skip(f"Network namespaces cannot be made: {holder.stderr.read().decode()}")
        self.pid = holder.pid
        self.inside = [
            program("nsenter"),
            "-t",
            str(self.pid),
            "-U",
            "-n",
            "--preserve-credentials",
        ]
        self.run("ip link set lo up")

    def run(self, *lines):
        env = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
        command = [*self.inside, "sh", "-ec", "\n".join(lines)]
        return subprocess.run(
            command, env=env, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def launcher(self, folder):
        def write(path):
            script = folder / "launch"
            script.write_text(f'#!/bin/sh\nexec {" ".join(self.inside)} {path} "$@"\n')
            script.chmod(0o755)
            return script

        return write


@contextmanager
def small_internet():
    program("ip"), program("nft")
    with ExitStack() as stack:
        internet = Namespace(stack)
        try:
            internet.run("ip link add name net type bridge", f"ip addr add {INTERNET}/24 dev net")
            # To nobody: coturn drops a client whose packets have no route at all.
            internet.run("ip link set net up", "ip route add default via 198.51.100.254")
            server = _behind_nat(stack, internet, 1, SERVER_NAT, _FORWARDS)
            visitor = _behind_nat(stack, internet, 2, VISITOR_NAT, "")
        except subprocess.CalledProcessError:
            pytest.skip("This kernel lacks bridges, veth or NAT, or does not allow them.")
        yield SimpleNamespace(internet=internet, server=server, visitor=visitor)


def _behind_nat(stack, internet, number, public, forwards):
    router, host = Namespace(stack, internet), Namespace(stack, internet)
    internet.run(
        f"ip link add name port{number} type veth peer name outside netns {router.pid}",
        f"ip link set port{number} master net up",
    )
    router.run(
        f"ip link add name inside type veth peer name eth0 netns {host.pid}",
        f"ip addr add {public}/24 dev outside; ip link set outside up",
        f"ip addr add 10.0.{number}.1/24 dev inside; ip link set inside up",
        "echo 1 > /proc/sys/net/ipv4/ip_forward",
        f"echo '{_NAT.format(forwards=forwards)}' | nft -f -",
    )
    host.run(
        f"ip addr add 10.0.{number}.2/24 dev eth0; ip link set eth0 up",
        f"ip route add default via 10.0.{number}.1",
    )
    return host
