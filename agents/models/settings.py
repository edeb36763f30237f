"""The user's settings file: which models there are, who may use them, and how much."""

import os
import re
from typing import Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, model_validator

from labtrio.formats.toml_file import read_toml
from labtrio.schema.base import Typed
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.messages import Role
from labtrio.schema.model import Tier
from labtrio.skills import library

Route = Literal["none", "reasoning", "writing"]

ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_OWN_MODELS = {"openai": r"(ft:)?(chat)?gpt|(ft:)?o\d", "anthropic": "claude"}
_VENDORS = re.compile(
    "OPENAI|ANTHROPIC|AZURE|GEMINI|GOOGLE|LLAMA|MISTRAL|DEEPSEEK|DASHSCOPE|GROQ|OPENROUTER|TOGETHER|XAI"
)


class Endpoint(Typed):
    """Prices are for a million tokens, in any one currency. `options` go to the client as they are."""

    model: str = Field(min_length=1)
    provider: Literal["openai", "anthropic"] = "openai"
    base_url: str | None = None
    key_env: str | None = None
    input_price: float | None = Field(None, ge=0)
    output_price: float | None = Field(None, ge=0)
    timeout: float = Field(120, gt=0, le=3600)
    max_tokens: int = Field(2000, gt=0)
    max_facts: int = Field(24_000, ge=1000, description="Characters of data in one message.")
    replies: Literal["schema", "json", "text"] = "schema"
    options: dict[str, JsonValue] = {}

    @model_validator(mode="after")
    def _no_secrets(self) -> Self:
        """Checked here and not field by field, so that the message does not repeat the value."""
        address = urlsplit(self.base_url or "https://default")
        is_web_address = address.scheme in ("http", "https") and address.hostname
        if not is_web_address or address.username or address.query:
            raise ValueError("base_url should be an http or https address with no password or query in it")
        if self.key_env and not (self.key_env.isidentifier() and self.key_env.isupper()):
            raise ValueError("key_env should be the name of an environment variable, not the key")
        if "base_url" in self.options:
            raise ValueError("base_url belongs beside model and key_env, not among the options")
        return self

    @property
    def address(self) -> str:
        return self.base_url or ADDRESSES[self.provider]

    @property
    def key_variable(self) -> str | None:
        """A provider's usual key is never sent to another address unless `key_env` names it."""
        return self.key_env or (None if self.base_url else f"{self.provider.upper()}_API_KEY")

    def key(self) -> str:
        if not self.key_variable:
            return ""
        if not self.base_url and (doubt := self._doubt_about_address()):
            raise LabtrioError(
                f"{doubt}; give {self.model} a base_url and a key_env, to say where its key goes"
            )
        if not (key := os.environ.get(self.key_variable, "").strip()):
            raise LabtrioError(f"{self.model} needs its key in the environment variable {self.key_variable}")
        return key

    def _doubt_about_address(self) -> str | None:
        """Any sign that the key was issued for somewhere other than the provider's own address."""
        provider = self.provider.upper()
        elsewhere = os.environ.get(f"{provider}_BASE_URL", "").strip().rstrip("/")
        if elsewhere not in ("", self.address):
            return f"{provider}_BASE_URL names another address than {self.address}"
        vendors = set(_VENDORS.findall(self.key_env or provider))
        if vendors == {provider} or (not vendors and re.match(_OWN_MODELS[self.provider], self.model)):
            return None
        return f"{self.key_env} may not be a key for {self.address}"

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * (self.input_price or 0) + output_tokens * (self.output_price or 0)) / 1e6


class Caps(Typed):
    calls: int = Field(200, ge=0)
    tokens: int = Field(1_000_000, ge=0)
    cost: float | None = Field(None, ge=0)


class Settings(Typed):
    reasoning: Endpoint | None = None
    writing: Endpoint | None = None
    routes: dict[str, Route] = {}
    caps: Caps = Caps()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.endpoints:
            raise ValueError("give a [reasoning] or a [writing] model")
        lacks_a_price = any(None in (each.input_price, each.output_price) for each in self.endpoints)
        if self.caps.cost is not None and lacks_a_price:
            raise ValueError("caps.cost needs each model's input_price and output_price")
        for asker, route in self.routes.items():
            if asker not in get_args(Role) and asker not in library():
                raise ValueError(f"routes: {unknown('role or skill', asker, [*get_args(Role), *library()])}")
            if route != "none" and not getattr(self, route):
                raise ValueError(f"routes.{asker} = {route!r}, and there is no [{route}] model")
        return self

    @property
    def endpoints(self) -> list[Endpoint]:
        return [each for each in (self.reasoning, self.writing) if each]

    def endpoint(self, asker: str, tier: Tier) -> Endpoint | None:
        """A reasoning model can write, and a writing model is not asked to reason unless a route says so."""
        routes = {"none": None, "reasoning": self.reasoning, "writing": self.writing or self.reasoning}
        return routes[self.routes.get(asker, tier)]


def read_settings(file: str) -> Settings:
    settings = read_toml(file, Settings)
    for endpoint in settings.endpoints:
        endpoint.key()  # a missing key is the user's to fix now, not a reason to fall back on the rules
    return settings
