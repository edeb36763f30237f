"""One call to one model, through AutoGen's clients."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from autogen_core import EVENT_LOGGER_NAME
from autogen_core.models import ChatCompletionClient, CreateResult, LLMMessage, ModelInfo

from labtrio.agents.models.settings import Endpoint
from labtrio.formats.waiting import retry_after
from labtrio.schema.errors import missing_extra

Connect = Callable[[Endpoint], ChatCompletionClient]

SAMPLING = ("temperature", "top_p", "top_k")
"""Options that reasoning models refuse, and that a request can do without."""

_LENGTHS = ("max_tokens", "max_completion_tokens")
_INFO = ModelInfo(
    vision=False, function_calling=False, json_output=True, structured_output=True, family="unknown"
)
_LONGEST_PLACEHOLDER = 7  # a key this short, such as "none", could be part of any word


class CallFailed(Exception):
    """The message is safe to put on record.

    `wait` is the pause in seconds that the server asked for, and `parameter` is one that it refused.
    """

    def __init__(
        self, message: str, status: int | None = None, wait: float | None = None, parameter: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.wait, self.parameter = status, wait, parameter

    @property
    def may_pass(self) -> bool:
        """Whether the same request could succeed later. These are the statuses that both vendors retry."""
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500


def connect(endpoint: Endpoint) -> ChatCompletionClient:
    """A client that reaches the endpoint's address and no other.

    Left without an address, AutoGen would choose a vendor by the model's name. The client's own retries are
    off, because they would not count against the caps.
    """
    options: dict[str, Any] = {
        "model": endpoint.model,
        "api_key": endpoint.key() or "none",
        "model_info": _INFO,
        "max_retries": 0,
        "timeout": endpoint.timeout + 1,
        **endpoint.options,
        "base_url": endpoint.address,
    }
    http: dict[str, Any] = {
        "follow_redirects": False,  # Anthropic's key header would go along to any host
        "trust_env": endpoint.address.startswith("https:") or not endpoint.key(),  # a proxy reads plain http
        "event_hooks": {"request": [_header_filter(endpoint, options["api_key"])]},
    }
    with missing_extra(endpoint.provider):
        if endpoint.provider == "anthropic":
            from autogen_ext.models.anthropic import AnthropicChatCompletionClient
            from httpx import AsyncClient

            options["http_client"] = AsyncClient(**http)
            return AnthropicChatCompletionClient(**options)
        from autogen_ext.models.openai import OpenAIChatCompletionClient
        from openai import DefaultAsyncHttpxClient

        options["http_client"] = DefaultAsyncHttpxClient(**http)
        return OpenAIChatCompletionClient(include_name_in_message=False, **options)


def _header_filter(endpoint: Endpoint, key: str) -> Callable[[Any], Awaitable[None]]:
    """The vendors' libraries add headers from the environment, which may hold keys meant for the vendor."""
    lines = os.environ.get(f"{endpoint.provider.upper()}_CUSTOM_HEADERS", "").splitlines()
    inherited = [line.partition(":")[0].strip().lower() for line in lines] if endpoint.base_url else []
    own = {"x-api-key": key} if endpoint.provider == "anthropic" else {"authorization": f"Bearer {key}"}

    async def remove_inherited(request: Any) -> None:
        for name in inherited:
            request.headers.pop(name, None)
            if name in own:
                request.headers[name] = own[name]

    return remove_inherited


def call(
    client: ChatCompletionClient,
    endpoint: Endpoint,
    messages: Sequence[LLMMessage],
    schema: dict[str, Any],
    unsupported: Collection[str] = (),
) -> CreateResult:
    """Makes one request, and closes the client, which belongs to the event loop that it was used in."""
    arguments = _arguments(endpoint, schema, unsupported)

    async def create() -> CreateResult:
        try:
            request = client.create(messages, extra_create_args=arguments)
            return await asyncio.wait_for(request, endpoint.timeout)
        finally:
            await client.close()

    def keyless(record: logging.LogRecord) -> bool:
        """AutoGen logs each reply as it came."""
        return redacted(record.getMessage(), endpoint) == record.getMessage()

    log = logging.getLogger(EVENT_LOGGER_NAME)
    log.addFilter(keyless)
    thread = ThreadPoolExecutor(1)  # the caller may be inside a running loop
    try:
        return thread.submit(asyncio.run, create()).result()
    except TimeoutError:
        raise CallFailed(f"no answer in {endpoint.timeout:g} s") from None
    except Exception as error:
        raise _failure(error, endpoint, [*arguments, *endpoint.options]) from None
    finally:
        thread.shutdown(wait=False)
        log.removeFilter(keyless)


def cut_short(result: CreateResult, endpoint: Endpoint) -> bool:
    """Whether the reply was stopped early. Some OpenAI-compatible servers give no reason at all."""
    if endpoint.provider == "anthropic":
        return result.finish_reason != "stop"
    return result.finish_reason in ("length", "content_filter")


def redacted(text: str, endpoint: Endpoint) -> str:
    key = endpoint.key()
    return text.replace(key, "[key]") if len(key) > _LONGEST_PLACEHOLDER else text


def _failure(error: Exception, endpoint: Endpoint, sent: Collection[str]) -> CallFailed:
    """A server's own words may quote the key, whole or in part, so none of them is kept."""
    message = f"the call failed with {type(error).__name__}"
    status = getattr(error, "status_code", None)
    if status is None:
        return CallFailed(message)
    message += f" {status}"
    if status in (400, 422):
        named = (word for word in re.findall(r"\w+", str(error)) if word in sent)
        if parameter := next((word for word in named if word in (*SAMPLING, *_LENGTHS)), None):
            return CallFailed(f"{message}: the server refused {parameter}", status, parameter=parameter)
    headers = getattr(getattr(error, "response", None), "headers", {})
    return CallFailed(message + _advice(status, endpoint), status, retry_after(headers))


def _advice(status: int, endpoint: Endpoint) -> str:
    if status in (401, 403):
        if endpoint.key_variable:
            return f": check the key in {endpoint.key_variable}"
        return ": the server wants a key, so name its variable in key_env"
    if 300 <= status < 400:
        return ": a redirect is not followed, so give the final address as base_url"
    return ": check model and base_url" if status == 404 else ""


def _arguments(endpoint: Endpoint, schema: dict[str, Any], unsupported: Collection[str]) -> dict[str, Any]:
    if endpoint.provider == "anthropic":
        from anthropic import NOT_GIVEN

        # AutoGen sends a temperature unasked, which the newer models refuse.
        return {
            "max_tokens": endpoint.max_tokens,
            "temperature": endpoint.options.get("temperature", NOT_GIVEN),
        }
    # OpenAI's newer models refuse `max_tokens`, which is all that some other servers know.
    usual, other = _LENGTHS if endpoint.base_url else reversed(_LENGTHS)
    arguments: dict[str, Any] = {other if usual in unsupported else usual: endpoint.max_tokens}
    if endpoint.replies == "schema":
        arguments["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": schema},
        }
    elif endpoint.replies == "json":
        arguments["response_format"] = {"type": "json_object"}
    return arguments
