"""The frame around every screen: the navigation, the look, and what is shown when a screen fails."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlsplit

from nicegui import PageArguments, html, ui

from labtrio.experiments.workspace import Workspace
from labtrio.web import campaigns, home, plan, plates
from labtrio.web.campaign.screen import screen as campaign_screen
from labtrio.web.check import export
from labtrio.web.check import screen as check
from labtrio.web.parts import empty, failure, small, title
from labtrio.web.work import explained

Screen = Callable[[Workspace, dict[str, str]], Awaitable[None]]

LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    '<circle cx="16" cy="9" r="7" fill="#0072b2"/>'
    '<circle cx="8" cy="23" r="7" fill="#e69f00"/><circle cx="24" cy="23" r="7" fill="#009e73"/></svg>'
)
_NAVIGATION = {"/check": "Check data", "/plan": "Plan", "/plates": "Plates", "/campaigns": "Campaigns"}
_SCREENS: dict[str, Screen] = {
    "/": home.screen,
    "/check": check.screen,
    export.PATH: export.screen,
    "/plan": plan.screen,
    plates.PATH: plates.screen,
    "/campaigns": campaigns.screen,
    "/campaigns/open": campaign_screen,
}
# Quick work can put the next step's button under a double click's second half. Adding buttons may repeat.
_ONE_CLICK = """addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button:not(.q-btn--flat)")) event.stopPropagation();
}, true)"""
_STYLE = Path(__file__).with_name("style.css").read_text("utf-8")


def shell(space: Workspace) -> None:
    ui.colors(primary="#0b6aa2", negative="#b84a00")
    ui.add_head_html(f"<style>{_STYLE}</style><script>{_ONE_CLICK}</script>")
    ui.on_exception(
        lambda error: ui.notify(
            explained(error), type="negative", actions=[{"label": "Close", "color": "white"}], timeout=0
        )
    )
    with html.header().classes("top"):
        with ui.link(target="/").classes("brand"):
            ui.html(LOGO, sanitize=False)
            ui.label("labtrio")
        with html.nav().props('aria-label="Main"'):
            links = {path: ui.link(name, path) for path, name in _NAVIGATION.items()}

    def mark(path: str) -> None:
        for start, link in links.items():
            link.props["aria-current"] = (
                "page" if f"{urlsplit(path).path}/".startswith(f"{start}/") else "false"
            )

    router = ui.context.client.sub_pages_router
    router.on_path_changed(mark)
    mark(router.current_path)
    ui.sub_pages({path: _builder(space, each) for path, each in _SCREENS.items()}, show_404=False)
    with html.footer():
        small(f"Your work is kept in {space.root}")


def _builder(space: Workspace, screen: Screen) -> Callable[[PageArguments], Awaitable[None]]:
    async def build(arguments: PageArguments) -> None:
        try:
            await (
                _not_found() if arguments.remaining_path else screen(space, dict(arguments.query_parameters))
            )
        except Exception as error:
            failure(explained(error))
            ui.link("Back to the start", "/")

    return build


async def _not_found() -> None:
    title("No such page")
    with empty("explore_off", "This address leads nowhere."):
        ui.link("Back to the start", "/")
