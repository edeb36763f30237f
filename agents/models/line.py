"""The line to one model's server, with what its earlier answers have taught."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from autogen_core.models import CreateResult, LLMMessage

from labtrio.agents.models import clients
from labtrio.agents.models.settings import Endpoint

LONGEST_WAIT = 60.0  # seconds; a server that asks for more is not called until that time has passed
BUSY_WAIT = 1.0  # seconds, after a busy server has named no time of its own


@dataclass
class Line:
    """`denied` says how the key was turned down, and `unsupported` are the parameters that were."""

    endpoint: Endpoint
    denied: str | None = None
    unsupported: set[str] = field(default_factory=set)
    free_at: float = 0.0

    def closed(self) -> str | None:
        """Why no call should be made now."""
        wait = self.free_at - time.monotonic()
        if wait > LONGEST_WAIT:
            return f"the server asked for a wait of {wait:.0f} s"
        return self.denied

    def call(
        self, connect: clients.Connect, messages: Sequence[LLMMessage], schema: dict[str, Any]
    ) -> CreateResult:
        if (wait := self.free_at - time.monotonic()) > 0:
            time.sleep(wait)
        options = {name: each for name, each in self.endpoint.options.items() if name not in self.unsupported}
        endpoint = self.endpoint.but(options=options)
        try:
            return clients.call(connect(endpoint), endpoint, messages, schema, self.unsupported)
        except clients.CallFailed as error:
            self._learn(error)
            raise

    def _learn(self, error: clients.CallFailed) -> None:
        if error.status in (401, 403):
            self.denied = str(error)
        elif error.parameter:
            self.unsupported.add(error.parameter)
        elif error.status and error.may_pass:
            self.free_at = time.monotonic() + (BUSY_WAIT if error.wait is None else error.wait)
