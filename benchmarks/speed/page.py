"""The local page in Chromium: the time from a click until the screen has drawn its answer."""

from pathlib import Path
from statistics import median
from typing import Any

from labtrio.benchmarks.speed import Case

_ROUNDS = 5
_CLICK = """async ([target, text, awaited]) => {
    const pressed = [...document.querySelectorAll(target)].find((each) => each.textContent.includes(text));
    const start = performance.now();
    const shown = document.querySelector(awaited);
    const key = new KeyboardEvent("keydown", {key: "ArrowRight", keyCode: 39, bubbles: true});
    pressed.matches("[role=slider]") ? pressed.dispatchEvent(key) : pressed.click();
    do await new Promise(requestAnimationFrame);
    while ([null, shown].includes(document.querySelector(awaited)));
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""
_STEPS = {  # what is clicked, by selector and text, and what then shows
    "the start": ("a", "labtrio", ".tile"),
    "a table as read": (".tile", "sound study", ".preview"),
    "its analysis": (".q-tab", "Analysis", "p.answer"),
    "its findings": (".q-tab", "Findings", ".finding"),
    "the plan's form": ("nav a", "Plan", ".planning"),
    "the campaigns": ("nav a", "Campaigns", ".campaign"),
    "a finished campaign": (".campaign", "epoxy", ".verdict"),
    "its profiler": (".q-tab", "Explore", ".panel .count:not(:empty)"),
    "a move of a slider": ("[role=slider]", "", ".expected .figure"),
    "its results": (".q-tab", "Results", ".tall td"),
    "its transcript": (".q-tab", "The team", ".rounds"),
    "the campaigns again": ("nav a", "Campaigns", ".campaign"),
    "a batch to fill in": (".campaign", "at the bench", ".entering input"),
}


def timings() -> str:
    """In the current folder, with a finished campaign of 48 runs and one that waits for its first 8."""
    from labtrio.benchmarks.speed._served import Server, chromium
    from labtrio.experiments.campaign import Campaign

    finished = Campaign.create("coating", "lab/finished", seed=7)
    finished.run()
    Campaign.create(finished.spec.but(name="at the bench", lab=None, history=None), "lab/waiting").ask()
    server = Server(Path("lab").resolve())
    try:
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(server.link)
            page.get_by_role("button", name="sound study").click()
            page.locator(".finding img").first.wait_for(timeout=120_000)  # the worker has started
            rounds = [_round(page) for _ in range(_ROUNDS)]
    finally:
        server.stop()
    return "; ".join(f"{name} {median(each[name] for each in rounds):.0f} ms" for name in _STEPS)


def _round(page: Any) -> dict[str, float]:
    times = {}
    for name, step in _STEPS.items():
        times[name] = page.evaluate(_CLICK, step)
        page.wait_for_timeout(700)  # as a person looks
        page.locator(".progress").wait_for(state="detached")
    return times


CASES = [
    Case(
        name="page: from a click to the screen",
        code=f"from {__name__} import timings; note = timings()",
        needs="playwright",
    )
]
