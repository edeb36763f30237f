"""A simulated campaign, to watch one batch at a time."""

from labtrio.experiments.workspace import refuse_own_lab
from labtrio.schema.errors import LabtrioError
from labtrio.web import jobs, parts
from labtrio.web.campaign import answer, team
from labtrio.web.campaign.view import View
from labtrio.web.parts import button, card, line


def tab(view: View) -> None:
    with card():
        try:
            refuse_own_lab(view.spec)
        except LabtrioError as error:
            parts.notice(f"This page only shows the campaign: {error}.", "warning")
        else:
            _controls(view)
        if view.status.recommendation:
            answer.progress(view)
            answer.best(view)
    team.latest(view)


def _controls(view: View) -> None:
    async def run(to_the_end: bool) -> None:
        while not view.status.finished and not view.work.is_deleted:
            doing = f"Planning and running batch {view.state.batches + 1}"
            if not await view.step(doing, jobs.simulate_batch, seen=view.status.digest):
                return
            await view.redraw()
            if not to_the_end:
                return

    if view.status.finished:
        parts.heading("The campaign is finished", "The other tabs have what it found, and why.")
        return
    with line().classes("spread"):
        parts.heading(
            "Watch the team work",
            "For each batch they plan, the simulator gives noisy results, as a bench would.",
        )
        with line():
            button(f"Run batch {view.state.batches + 1}", lambda: run(False), "play_arrow", "main")
            button("Run to the end", lambda: run(True), "fast_forward")
