"""A web page's main text and its tables."""

import os
import warnings
from typing import Self

from pydantic import Field, model_validator

from labtrio.formats.reading import html_tables
from labtrio.formats.table import Table
from labtrio.formats.text import decoded
from labtrio.formats.web import PRIVATE_HOSTS, Limits, get
from labtrio.schema.base import Frozen, Typed
from labtrio.schema.errors import LabtrioError, MissingExtra, missing_extra

MAX_BYTES = 20_000_000


class Input(Typed):
    url: str | None = Field(None, max_length=8000, description="An http or https address.")
    html: str | None = Field(None, max_length=MAX_BYTES, description="A page already in hand, instead.")
    max_bytes: int = Field(5_000_000, gt=0, le=MAX_BYTES, description="As sent, and once unpacked.")
    timeout: float = Field(20, gt=0, le=120, description="Seconds for the whole download.")
    max_redirects: int = Field(5, ge=0, le=20)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.url is None) == (self.html is None):
            raise ValueError("give url or html, and not both")
        return self


class Output(Frozen):
    """`url` is where the redirects ended."""

    url: str | None
    title: str
    text: str
    tables: list[Table]


def run(request: Input) -> Output:
    if request.url is None:
        return _page(None, request.html or "")
    # Whoever starts the program allows a private host. An input could come from an agent that a page misled.
    allowed = os.environ.get(PRIVATE_HOSTS, "").lower().replace(",", " ").split()
    try:
        reply = get(
            request.url.strip(), Limits(request.max_bytes, request.timeout, request.max_redirects, allowed)
        )
        if reply.status != 200:
            raise LabtrioError(f"the server answered with status {reply.status}")
        kind = reply.headers.get("content-type", "text/html").split(";")[0].strip().lower()
        if not kind.startswith("text/") and kind != "application/xhtml+xml":
            raise LabtrioError(f"it is {kind}, and only HTML and plain text can be read")
        text = decoded(reply.body, reply.charset)
    except MissingExtra:
        raise
    except LabtrioError as error:
        raise LabtrioError(f"{request.url[:200]!r}: {error}") from None
    return _page(reply.url, text) if "html" in kind else Output(url=reply.url, title="", text=text, tables=[])


def _page(url: str | None, html: str) -> Output:
    # Its own downloader, unused here, warns that it has no SOCKS support.
    with missing_extra("literature"), warnings.catch_warnings(action="ignore"):
        from trafilatura import extract, load_html

    tree = load_html(html if "<html" in html[:2000].lower() else f"<html><body>{html}</body></html>")
    title = "" if tree is None else " ".join(tree.findtext(".//title", "").split())
    text = extract(tree, include_tables=False, include_comments=False, fast=True) if tree is not None else ""
    return Output(url=url, title=title, text=text or "", tables=html_tables(html))
