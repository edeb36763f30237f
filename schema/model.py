"""How a skill or an agent asks a language model for something, without knowing which one."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol

from labtrio.schema.base import ModelT
from labtrio.schema.errors import LabtrioError

Tier = Literal["reasoning", "writing"]


CHECKED = "checked by the asker"
"""Annotates a field of a reply that the asker's own `check` binds more tightly than the guard could."""


class NoReply(LabtrioError):
    """The model gave nothing usable in its tries, or its cap was reached. The message says which."""


class Model(Protocol):
    def ask(
        self,
        task: str,
        facts: Mapping[str, Any],
        reply: type[ModelT],
        tier: Tier = "reasoning",
        check: Callable[[ModelT], str | None] | None = None,
    ) -> ModelT:
        """A reply whose numbers, citations and repeated results trace to `facts`, or else `NoReply`.

        `task` is the only instruction; `facts` are data, whoever wrote them. `check` says what is wrong
        with a reply, if anything, and it is then asked for again.
        """
        ...
