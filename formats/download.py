"""The requests behind `web.get`. This is the only part of it that needs the literature extra."""

import asyncio
import socket
import ssl
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import httpx

from labtrio.formats.web import PRIVATE_HOSTS, Limits, Reply, is_public
from labtrio.schema.errors import LabtrioError


def download(url: str, limits: Limits, agent: str) -> Reply:
    """Only a task can be cut off in the middle of a read; it gets a thread, as the caller may have a loop."""

    def work() -> Reply:
        loop = asyncio.new_event_loop()
        try:
            return loop.run_until_complete(asyncio.wait_for(_follow(url, limits, agent), limits.seconds))
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()  # unlike asyncio.run, this does not wait for a name lookup that hangs

    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()
    except TimeoutError:
        raise LabtrioError(f"no complete answer within {limits.seconds:g} s") from None
    except (httpx.InvalidURL, UnicodeError) as error:
        raise LabtrioError(f"the address is not valid: {error}") from None
    except (httpx.HTTPError, OSError, zlib.error) as error:
        raise LabtrioError(f"the connection failed: {str(error) or type(error).__name__}") from None


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _follow(address: str, limits: Limits, agent: str) -> Reply:
    url = httpx.URL(address)
    for _ in range(limits.redirects + 1):
        reply = await _once(url, limits, agent)
        if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
            return reply
        url = url.join(reply.headers["location"])
    raise LabtrioError(f"it redirects more than {limits.redirects} times")


async def _once(url: httpx.URL, limits: Limits, agent: str) -> Reply:
    """Connects to the address that was checked, so a name cannot change its answer in between."""
    *others, last = await _addresses(url, limits)
    for address in others:
        try:
            return await _request(url, address, limits, agent)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return await _request(url, last, limits, agent)


async def _addresses(url: httpx.URL, limits: Limits) -> list[str]:
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise LabtrioError("only http:// and https:// addresses with a host and a valid port can be fetched")
    if url.userinfo:
        raise LabtrioError("an address with a user name or password is refused")
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if url.host not in limits.private_hosts and not all(map(is_public, addresses)):
        raise LabtrioError(f"{url.host} is a private address; to allow it, list it in {PRIVATE_HOSTS}")
    return addresses


async def _request(url: httpx.URL, address: str, limits: Limits, agent: str) -> Reply:
    request = httpx.Request(
        "GET",
        url.copy_with(host=address),
        headers={
            "Host": url.netloc.decode(),
            "User-Agent": agent,
            "Accept": "*/*",
            "Accept-Encoding": "gzip",
        },
        extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": limits.seconds / 2}},
    )
    too_large = LabtrioError(f"it is larger than the limit of {limits.size:,} bytes")
    async with httpx.AsyncHTTPTransport(verify=_tls()) as transport:  # no proxy, cookies or saved passwords
        response, body = await transport.handle_async_request(request), bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            if len(body) > limits.size:
                raise too_large
    if (packing := response.headers.get("content-encoding", "identity").lower()) != "identity" and body:
        if packing != "gzip":
            raise LabtrioError(f"it is packed as {packing!r}, which was not asked for")
        body = bytearray(zlib.decompressobj(31).decompress(body, limits.size + 1))
        if len(body) > limits.size:
            raise too_large
    return Reply(str(url), response.status_code, response.headers, response.charset_encoding, bytes(body))
