import pytest


@pytest.fixture(autouse=True)
def never_the_real_crossref(monkeypatch):
    monkeypatch.setenv("LABTRIO_CROSSREF_URL", "none://")
    monkeypatch.delenv("LABTRIO_PRIVATE_HOSTS", raising=False)


@pytest.fixture
def scripted():
    """A stand-in for a model, which gives these replies in turn and ignores every check."""

    class Scripted:
        def __init__(self, *replies):
            self.replies, self.asked = list(replies), []

        def ask(self, task, facts, reply, tier="reasoning", check=None):
            self.asked.append(facts)
            if isinstance(answer := self.replies.pop(0), Exception):
                raise answer
            return reply(**answer)

    return Scripted
