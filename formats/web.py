"""One HTTP GET, bounded in size, time and redirects, that reaches only the addresses it may."""

import ipaddress
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from labtrio.schema.errors import missing_extra

PRIVATE_HOSTS = "LABTRIO_PRIVATE_HOSTS"
_NAT64, _GLOBAL_UNICAST = ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("2000::/3")


@dataclass(frozen=True)
class Limits:
    """`private_hosts` may have private addresses."""

    size: int
    seconds: float
    redirects: int
    private_hosts: Collection[str] = ()


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    headers: Mapping[str, str]
    charset: str | None
    body: bytes


def is_public(address: str) -> bool:
    """An IPv6 address that wraps an IPv4 one is judged by what it wraps."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            ip = ipaddress.IPv4Address(int(ip) % 2**32)
        elif wrapped := ip.ipv4_mapped or ip.sixtofour:
            ip = wrapped
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast


def get(url: str, limits: Limits, agent: str = "labtrio") -> Reply:
    with missing_extra("literature"):
        from labtrio.formats.download import download

    return download(url, limits, agent)
