"""The vendors' real clients, against a stand-in on this machine. Every key is made up."""

import itertools
import json
import time
from email.utils import formatdate

import pytest
from pydantic import BaseModel

from labtrio import LabtrioError, load_skill
from labtrio.agents.models.asking import Models
from labtrio.agents.models.clients import connect
from labtrio.agents.models.settings import ADDRESSES, Endpoint, Settings
from labtrio.formats.waiting import retry_after
from labtrio.schema.model import NoReply

PROVIDERS = pytest.mark.parametrize("provider", ["openai", "anthropic"])


class Said(BaseModel):
    text: str


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "MY"):
        monkeypatch.setenv(f"{name}_API_KEY", f"made-up-{name.lower()}")
        monkeypatch.delenv(f"{name}_BASE_URL", raising=False)


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("labtrio.agents.models.line.time.sleep", (asked := []).append)
    return asked


def answer(request, text='{"text": "Fine."}', finished=True):
    message = {"role": "assistant", "content": text}
    body = {
        "id": "1",
        "model": "m",
        "choices": [{"finish_reason": "stop" if finished else "length", "message": message}],
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn" if finished else "max_tokens",
        "usage": dict.fromkeys(["prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"], 1),
    }
    request.reply(json.dumps(body), Content_Type="application/json")


def model_at(server, provider, **more):
    endpoint = Endpoint(model="m", provider=provider, base_url=server.url, **more)
    return Models(Settings(reasoning=endpoint)).for_skill("polish")


def test_without_an_address_a_key_goes_to_its_own_vendor_or_the_settings_are_refused():
    names = ["gpt-4o", "gemini-2.0-flash", "claude-sonnet-4", "Llama-4-Scout"]
    variables = [None, "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
    for provider, name, variable in itertools.product(ADDRESSES, names, variables):
        endpoint = Endpoint(model=name, provider=provider, key_env=variable)
        if variable in (None, f"{provider.upper()}_API_KEY"):
            client = connect(endpoint)._client  # only built
            assert (str(client.base_url).rstrip("/"), client.api_key) == (
                ADDRESSES[provider],
                f"made-up-{provider}",
            )
        else:
            with pytest.raises(LabtrioError, match="base_url"):
                connect(endpoint)


def test_a_key_under_a_name_of_the_users_own_needs_a_model_of_that_vendor():
    assert Endpoint(model="gpt-4o", key_env="MY_API_KEY").key() == "made-up-my"
    with pytest.raises(LabtrioError, match="MY_API_KEY may not be a key for"):
        Endpoint(model="gemini-2.0-flash", key_env="MY_API_KEY").key()


@PROVIDERS
def test_neither_the_environment_nor_an_option_moves_a_key(provider, monkeypatch, server):
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url + "/other")
    with pytest.raises(LabtrioError, match="_BASE_URL names another address"):
        connect(Endpoint(model="m", provider=provider))
    with pytest.raises(ValueError, match="not among the options"):
        Endpoint(model="m", provider=provider, options={"base_url": server.url})
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "Authorization: made-up-1\nX-Api-Key: made-up-2")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "made-up-token")
    server.answer = answer
    model_at(server, provider).ask("Comment.", {}, Said)
    [request] = server.seen
    assert "made-up" not in str(request.headers) and "other" not in request.path


@PROVIDERS
def test_a_redirect_is_not_followed(provider, server):
    server.answer = lambda request: request.reply(status=307, Location=server.url + "/elsewhere")
    with pytest.raises(NoReply, match="redirect is not followed"):
        model_at(server, provider, key_env="MY_API_KEY").ask("Comment.", {}, Said)
    assert len(server.seen) == 1


@PROVIDERS
def test_a_bad_key_is_tried_once_and_named(provider, server):
    server.answer = lambda request: request.reply(status=401)
    model = model_at(server, provider, key_env="MY_API_KEY")
    for _ in range(2):
        with pytest.raises(LabtrioError, match="401: check the key in MY_API_KEY"):
            load_skill("polish").execute({"text": "One.\n\nTwo."}, model=model)
    assert len(server.seen) == 1


@PROVIDERS
@pytest.mark.parametrize(("seconds", "calls"), [(5, 6), (3600, 1)])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(provider, server, waits, seconds, calls):
    server.answer = lambda request: request.reply(status=429, Retry_After=str(seconds))
    result = load_skill("polish").execute({"text": "One.\n\nTwo."}, model=model_at(server, provider))
    assert len(result.refused) == 2 and len(server.seen) == calls
    assert waits == pytest.approx([5] * (calls - 1), abs=0.5)


def test_retry_after_may_be_a_date():
    assert retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) == pytest.approx(30, abs=2)
    assert retry_after({"retry-after": "soon"}) is retry_after({}) is None


@PROVIDERS
def test_a_reply_that_was_cut_off_is_refused_although_its_json_is_whole(provider, server):
    server.answer = lambda request: answer(request, finished=False)
    with pytest.raises(NoReply, match="cut off"):
        model_at(server, provider).ask("Comment.", {}, Said)


@pytest.mark.parametrize(
    ("provider", "options", "refusals"),
    [("openai", {"temperature": 0}, 2), ("anthropic", {"temperature": 0}, 1), ("anthropic", {}, 0)],
)
def test_a_parameter_that_the_model_refuses_is_not_sent_again(provider, options, refusals, server):
    errors = {"temperature": "`temperature` is deprecated for this model."}
    if provider == "openai":
        errors["max_tokens"] = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."

    def strict(request):
        if refused := errors.keys() & json.loads(request.body):
            return request.reply(json.dumps({"error": {"message": errors[min(refused)]}}), status=400)
        return answer(request)

    server.answer = strict
    model = model_at(server, provider, options=options)
    assert [model.ask("Comment.", {}, Said).text for _ in range(2)] == ["Fine."] * 2
    assert len(server.seen) == 2 + refusals
    assert 2000 in json.loads(server.seen[-1].body).values()
