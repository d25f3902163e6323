"""Each cell's link and firewall."""

import dataclasses
import subprocess

from settings import ADDRESS, faults

PROXY_PORT = 3128


@dataclasses.dataclass
class Rules:
    open: bool = False
    domains: list[str] = dataclasses.field(default_factory=list)

    def allow(self, name: str) -> bool:
        name = name.lower().removesuffix(".")
        if "suffix_match" in faults:
            return self.open or any(name.endswith(entry.removeprefix("*.")) for entry in self.domains)
        return self.open or any(name.endswith(entry[1:]) if entry[0] == "*" else name == entry
                                for entry in self.domains)


def nft(script: str) -> None:
    subprocess.run(["nft", "-f", "-"], input=script, text=True, check=True)


def set_up() -> None:
    """What is not allowed is dropped in silence. Web ports go through the proxy, where there is an allowlist."""
    udp = 'iifname "cell*" oifname uplink meta l4proto udp accept' if "udp_open" in faults else ""
    nft(f"""table inet cells {{
      set unfiltered {{ type ifname; }}
      set proxied {{ type ifname; }}
      chain to_proxy {{
        type nat hook prerouting priority -100
        iifname @proxied meta nfproto ipv4 tcp dport {{ 80, 443 }} redirect to :{PROXY_PORT}
      }}
      chain to_host {{
        type filter hook input priority 0
        ct state established accept
        ct status dnat accept
        ip daddr {ADDRESS} udp dport 53 accept
        icmpv6 type {{ nd-neighbor-solicit, nd-neighbor-advert }} accept
        iifname "cell*" drop
      }}
      chain through {{
        type filter hook forward priority 0; policy drop
        iifname uplink ct state established accept
        iifname @unfiltered oifname uplink accept
        {udp}
      }}
      chain out {{ type nat hook postrouting priority 100; oifname uplink masquerade; }}
    }}""")


def address_of(number: int) -> str:
    return f"10.200.{number}.2"


def connect(number: int, pid: int) -> None:
    four, six = f"10.200.{number}", f"fd00:200:{number}:"
    subprocess.run(["ip", "-batch", "-"], text=True, check=True, input=f"""
        link add cell{number} up type veth peer name eth0 netns {pid}
        address add {four}.1/24 dev cell{number}
        address add {six}:1/64 dev cell{number} nodad""")
    subprocess.run(["nsenter", f"--net=/proc/{pid}/ns/net", "ip", "-batch", "-"], text=True, check=True, input=f"""
        link set eth0 up
        address add {four}.2/24 dev eth0
        address add {six}:2/64 dev eth0 nodad
        route add default via {four}.1
        route add default via {six}:1""")


def apply(number: int, rules: Rules) -> None:
    lines = []
    for name, member in ("unfiltered", rules.open), ("proxied", not rules.open and bool(rules.domains)):
        element = f"element inet cells {name} {{ cell{number} }}"
        lines += [f"add {element}"] + ([] if member else [f"delete {element}"])
    nft("\n".join(lines))
