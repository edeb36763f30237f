"""Crossref's REST API, one request at a time and no faster than it says."""

import json
import os
import re
import time
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from labtrio.formats.waiting import retry_after
from labtrio.formats.web import Limits, Reply, get
from labtrio.schema.errors import LabtrioError

ADDRESS = "LABTRIO_CROSSREF_URL"
TRIES = 3  # for one request
LONGEST_WAIT = 30.0  # seconds
GIVE_UP_AFTER = 3  # requests that fail one after another


class Crossref:
    """Once the service blocks us, or fails several times running, it is asked nothing more."""

    def __init__(self, mailto: str | None, timeout: float) -> None:
        mirror = os.environ.get(ADDRESS)
        self.base = (mirror or "https://api.crossref.org").rstrip("/")
        own_hosts = [urlsplit(mirror).hostname or ""] if mirror else []
        self.limits = Limits(size=10_000_000, seconds=timeout, redirects=3, private_hosts=own_hosts)
        self.agent = f"labtrio (mailto:{mailto})" if mailto else "labtrio"
        self.gap = 1.0  # seconds between requests, until a reply gives the real limit
        self._next = 0.0  # the earliest time for another request
        self._failures = 0
        self._stopped = ""  # the reason, once it is asked nothing more

    def work(self, doi: str) -> dict[str, Any] | None:
        return self._message(f"/works/{quote(doi, safe='')}")

    def search(self, citation: str) -> list[dict[str, Any]]:
        message = self._message("/works?" + urlencode({"query.bibliographic": citation[:500], "rows": 5}))
        items = (message or {}).get("items")
        return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []

    def _message(self, path: str) -> dict[str, Any] | None:
        if self._stopped:
            raise LabtrioError(f"not asked, since earlier {self._stopped}")
        try:
            reply = self._patiently(path)
            message = None if reply.status == 404 else _parsed(reply)
        except LabtrioError as error:
            self._failures += 1
            if self._failures >= GIVE_UP_AFTER:
                self._stopped = str(error)
            raise
        self._failures = 0
        return message

    def _patiently(self, path: str) -> Reply:
        """Each pause is kept for whichever request comes next, so it holds across references too."""
        for attempt in range(TRIES):
            time.sleep(max(self._next - time.monotonic(), 0))
            self._next = time.monotonic() + self.gap
            reply = get(self.base + path, self.limits, self.agent)
            pause = self._pause_after(reply, attempt)
            self._next = time.monotonic() + pause
            if reply.status == 403:
                self._stopped = "access was blocked"
            elif pause > LONGEST_WAIT:
                self._stopped = f"it asked for a wait of {pause:.0f} s"
            if self._stopped or not _busy(reply):
                break
        return reply

    def _pause_after(self, reply: Reply, attempt: int) -> float:
        allowed = _seconds(reply.headers.get("x-rate-limit-limit", ""))
        interval = _seconds(reply.headers.get("x-rate-limit-interval", ""))
        if allowed and interval:
            self.gap = interval / allowed
        if not _busy(reply):
            return self.gap
        asked = retry_after(reply.headers)
        return max(self.gap * 2.0 ** (attempt + 1), 2.0**attempt if asked is None else asked)


def _busy(reply: Reply) -> bool:
    return reply.status == 429 or reply.status >= 500


def _seconds(header: str) -> float | None:
    return float(found[1]) if (found := re.fullmatch(r"(\d{1,9})s?", header.strip())) else None


def _parsed(reply: Reply) -> dict[str, Any]:
    if reply.status != 200:
        raise LabtrioError(f"it answered with status {reply.status}")
    try:
        return dict(json.loads(reply.body)["message"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise LabtrioError("its answer was not a Crossref record") from None
