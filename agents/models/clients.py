"""One call to one model, through AutoGen's clients."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from autogen_core import EVENT_LOGGER_NAME
from autogen_core.models import ChatCompletionClient, CreateResult, LLMMessage, ModelInfo

from labtrio.agents.models.settings import Endpoint
from labtrio.schema.errors import missing_extra

Connect = Callable[[Endpoint], ChatCompletionClient]

_INFO = ModelInfo(
    vision=False, function_calling=False, json_output=True, structured_output=True, family="unknown"
)


class CallFailed(Exception):
    """The message is safe to put on record."""


def connect(endpoint: Endpoint) -> ChatCompletionClient:
    """The client's own retries are off, so that every call is counted."""
    options: dict[str, Any] = {"model": endpoint.model, "api_key": endpoint.key() or "none"}
    options |= {"model_info": _INFO, "max_retries": 0, "timeout": endpoint.timeout + 1}
    options |= {"base_url": endpoint.base_url} if endpoint.base_url else {}
    options.update(endpoint.options)
    with missing_extra(endpoint.provider):
        if endpoint.provider == "anthropic":
            from autogen_ext.models.anthropic import AnthropicChatCompletionClient

            return AnthropicChatCompletionClient(**options)
        from autogen_ext.models.openai import OpenAIChatCompletionClient

        return OpenAIChatCompletionClient(include_name_in_message=False, **options)


def call(
    client: ChatCompletionClient, endpoint: Endpoint, messages: Sequence[LLMMessage], schema: dict[str, Any]
) -> CreateResult:
    """Closes the client, which belongs to the event loop that it was used in."""

    async def create() -> CreateResult:
        try:
            request = client.create(messages, extra_create_args=_arguments(endpoint, schema))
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
        # A server's own words may quote the key, whole or in part, so they are dropped.
        status = getattr(error, "status_code", None)
        raise CallFailed(
            f"the call failed with {type(error).__name__}{f' {status}' * bool(status)}"
        ) from None
    finally:
        thread.shutdown(wait=False)
        log.removeFilter(keyless)


def redacted(text: str, endpoint: Endpoint) -> str:
    """A very short key is a placeholder, and could be part of any word."""
    return text.replace(endpoint.key(), "[key]") if len(endpoint.key()) > 7 else text


def _arguments(endpoint: Endpoint, schema: dict[str, Any]) -> dict[str, Any]:
    if endpoint.provider == "anthropic":
        return {"max_tokens": endpoint.max_tokens}
    # OpenAI's newer models refuse `max_tokens`, which is all that some other servers know.
    length = {"max_tokens" if endpoint.base_url else "max_completion_tokens": endpoint.max_tokens}
    formats = {
        "schema": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        "json": {"type": "json_object"},
    }
    return length | ({"response_format": formats[endpoint.replies]} if endpoint.replies in formats else {})
