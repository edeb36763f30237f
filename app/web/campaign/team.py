"""What the agents said and why, round by round."""

from collections.abc import Sequence
from html import escape

from nicegui import ui

from labtrio.formats.page import Text
from labtrio.schema import messages as m
from labtrio.web import parts
from labtrio.web.campaign.view import View

_SPEAKERS = {  # each one's name, icon and part
    "researcher": ("Researcher", "lightbulb", "states the hypotheses and plans the runs"),
    "critic": ("Critic", "policy", "checks each plan and conclusion, and can send it back"),
    "executor": ("Executor", "calculate", "orders the runs and does the sums"),
    "arbiter": ("Arbiter", "balance", "rules when their advice conflicts"),
    "person": ("You", "person", ""),
    "lab": ("Lab", "science", ""),
}


def tab(view: View) -> None:
    with parts.card():
        with parts.line().classes("cast"):
            for sender, (name, icon, part) in _SPEAKERS.items():
                if part:
                    with ui.element().classes(f"said {sender}"):
                        ui.icon(icon)
                        parts.small(f"The {name.lower()} {part}.")
        rounds = _rounds(view.campaign.record.messages)[::-1]
        folds = (
            f"<details{' open' * (place == 0)}><summary>{_title(each)}</summary>{_talk(each)}</details>"
            for place, each in enumerate(rounds)
        )
        ui.html("".join(folds), sanitize=False).classes("blocks rounds")
        _meanings(view.campaign.record.messages)


def latest(view: View) -> None:
    last = _rounds(view.campaign.record.messages)[-1]
    with parts.card(f"What the team said: {_title(last).lower()}"):
        ui.html(_talk(last), sanitize=False)
        _meanings(last)


def _meanings(messages: Sequence[m.Message]) -> None:
    parts.meanings([Text(str(each)) for each in messages])


def _rounds(messages: Sequence[m.Message]) -> list[list[m.Message]]:
    """A round opens with a request for runs."""
    rounds: list[list[m.Message]] = []
    for each in messages:
        if isinstance(each, m.Brief | m.Request):
            rounds.append([])
        rounds[-1].append(each)
    return rounds


def _title(messages: Sequence[m.Message]) -> str:
    batches = [each.runs[0].block for each in messages if isinstance(each, m.Order)]
    if isinstance(messages[0], m.Brief):
        return "At the start"
    return f"Batch {batches[0]}" if batches else "Between batches"


def _talk(messages: Sequence[m.Message]) -> str:
    lines = []
    for each in messages:
        name, icon, _ = _SPEAKERS.get(each.sender, (each.sender.capitalize(), "groups", ""))
        objects = " objects" * (isinstance(each, m.Review) and not each.approved)
        lines.append(
            f'<div class="said {escape(each.sender)}{objects}">'
            f'<i class="q-icon material-icons" aria-hidden="true">{icon}</i>'
            f"<b>{escape(name)}</b><span>{escape(str(each))}</span></div>"
        )
    return "".join(lines)
