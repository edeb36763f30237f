import asyncio
import json

import pytest
from autogen_core.models import CreateResult, RequestUsage

from labtrio.agents.models import clients


class Script:
    """Stands in for AutoGen's client. `replies` is a list, or a function of the schema's title and the facts.

    A reply is a dict, raw text, an exception to raise, or a number of seconds to hang for.
    """

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch, self.replies, self.heard = folder, monkeypatch, [], []
        monkeypatch.setattr(clients, "connect", self.connect)

    def configure(self, replies, more=""):
        self.replies = replies
        file = self.folder / "models.toml"
        file.write_text(f'[reasoning]\nmodel = "big"\nbase_url = "http://127.0.0.1:9/v1"\n{more}')
        self.monkeypatch.setenv("LABTRIO_MODELS", str(file))

    def connect(self, endpoint):
        self.endpoint = endpoint
        return self

    async def create(self, messages, extra_create_args):
        self.heard.append([message.content for message in messages])
        if callable(self.replies):
            schema = extra_create_args["response_format"]["json_schema"]["schema"]
            reply = self.replies(schema["title"], json.loads(messages[1].content))
        else:
            reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, float):
            await asyncio.sleep(reply)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        usage = RequestUsage(prompt_tokens=100, completion_tokens=10)
        return CreateResult(finish_reason="stop", content=text, usage=usage, cached=False)

    async def close(self):
        pass


@pytest.fixture
def script(tmp_path, monkeypatch):
    return Script(tmp_path, monkeypatch)
