"""Rules in TOML files that a lab can edit: the starter profiles, and its own."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from labtrio.formats.page import Grid, Page
from labtrio.formats.saving import write_file
from labtrio.formats.text import decoded
from labtrio.formats.toml_file import read_toml, shipped
from labtrio.schema.base import Typed
from labtrio.schema.errors import LabtrioError, unknown
from labtrio.schema.rules import Rule
from labtrio.schema.words import counted

DOMAINS = shipped(Path(__file__).with_name("domains"))


class Rulebook(Typed):
    rules: tuple[Rule, ...] = ()

    def page(self) -> Page:
        rows = [[each.id, each.status, each, each.why, ", ".join(each.runs[:3])] for each in self.rules]
        return Page(
            counted(len(rows), "rule"),
            [Grid(["id", "status", "rule", "why", "some of its runs"], rows)] if rows else [],
        )


def read_rules(name: str, folder: Path = Path()) -> Rulebook:
    """`name` is a starter profile or a file."""
    path = DOMAINS.get(name, folder / name)
    if not path.is_file():
        raise LabtrioError(f"rules: {unknown('profile or file', name, DOMAINS, 'FILE.toml')}")
    return read_toml(path, Rulebook)


def approved(names: Iterable[str], folder: Path) -> tuple[Rule, ...]:
    return tuple(
        rule for name in names for rule in read_rules(name, folder).rules if rule.status == "approved"
    )


def copy_profile(name: str, file: Path) -> Rulebook:
    if name not in DOMAINS:
        raise LabtrioError(unknown("profile", name, DOMAINS))
    if file.exists():
        raise LabtrioError(f"{file} is already there; name another file")
    write_file(file, DOMAINS[name].read_bytes())
    return read_rules(name)


def propose(rules: Sequence[Rule], file: Path) -> Rulebook:
    """Add the rules that the file does not have yet, whatever became of those that it has."""
    import tomlkit

    known = {rule.id for rule in read_rules(str(file)).rules} if file.exists() else set()
    if new := [rule for rule in rules if rule.id not in known]:
        entries = [
            {"id": rule.id, "status": rule.status} | rule.model_dump(mode="json", exclude_defaults=True)
            for rule in new
        ]
        held = decoded(file.read_bytes()) if file.exists() else ""
        write_file(file, held + "\n" + tomlkit.dumps({"rules": entries}))
    return Rulebook(rules=tuple(new))


def decide(file: Path, name: str, status: str, reason: str) -> Rulebook:
    """Approve or retire a rule. The file's comments and layout stay."""
    import tomlkit

    names = [rule.id for rule in read_rules(str(file.absolute())).rules]
    if name not in names:
        raise LabtrioError(unknown("rule", name, names))
    document = tomlkit.parse(decoded(file.read_bytes()))
    document["rules"][names.index(name)].update(status=status, decided=reason)
    write_file(file, tomlkit.dumps(document))
    return Rulebook(rules=(read_rules(str(file.absolute())).rules[names.index(name)],))
