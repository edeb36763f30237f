"""Takes advice to the arbiter, and puts on record the rulings that are new."""

from collections.abc import Collection, Iterable

from labtrio.agents.desk import Desk
from labtrio.arbitration.arbiter import arbitrate
from labtrio.schema.advice import Advice, Ruling
from labtrio.schema.messages import Rulings


def submit(desk: Desk, advice: Iterable[Advice], lifting: Collection[str]) -> None:
    """`advice` is all that there is on subjects of the kinds in `lifting`, so other rulings on those end."""
    before = desk.state.rulings
    now = {(ruling.subject.kind, ruling.subject.name): ruling for ruling in arbitrate(advice)}
    changed = tuple(
        ruling for key, ruling in now.items() if key not in before or _gist(ruling) != _gist(before[key])
    )
    lifted = tuple(name for kind, name in before if kind in lifting and (kind, name) not in now)
    if changed or lifted:
        desk.say(Rulings(rulings=changed, lifted=lifted))


def _gist(ruling: Ruling) -> object:
    """The figures in a reason drift as runs are added, and that alone is no news. A person's words are."""
    said = [each.reason for each in ruling.advice if each.source in ("lab record", "rules", "safety")]
    return ruling.action, ruling.needs_review, len(ruling.overruled), said
