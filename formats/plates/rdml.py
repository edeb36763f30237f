"""RDML, the exchange format of qPCR (Lefever et al. 2009), in versions 1.0 to 1.3, zipped or not."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from labtrio.formats.wells import MOST_COLUMNS, ROW_LETTERS, named_well, well_at
from labtrio.schema.errors import LabtrioError

MAX_UNPACKED = 200_000_000
_OPENING = 2000  # bytes, within which the root element starts
_ROOT = re.compile(rb"<(\w+:)?rdml\b")
_COLUMNS_IN_1_0 = {"48": 8, "96": 12, "384": 24}  # that version names its plates in words


def rdml_in(data: bytes) -> bytes | None:
    """The XML, if this is RDML."""
    if not data.startswith(b"PK"):
        return data if _ROOT.search(data[:_OPENING]) else None
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        for member in archive.infolist():
            if member.filename.lower().endswith((".xml", ".rdml")) and not member.filename.startswith("xl/"):
                with archive.open(member) as part:
                    if _ROOT.search(opening := part.read(_OPENING)):
                        if member.file_size > MAX_UNPACKED:
                            raise LabtrioError(f"it unpacks to more than {MAX_UNPACKED / 1e6:.0f} MB")
                        return opening + part.read()
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError) as error:
        raise LabtrioError(f"it is a damaged archive, or locked by a password ({error})") from None
    return None


def rdml_rows(xml: bytes) -> list[list[str]]:
    """A list by well, with names on its first row: the Cq values or, if there is none, the curves."""
    try:
        root = ElementTree.fromstring(xml)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise LabtrioError(f"its XML is damaged ({error})") from None
    samples = {each.get("id"): each for each in root.iterfind("{*}sample")}
    dyes = {each.get("id"): _reference(each, "dyeId") for each in root.iterfind("{*}target")}
    runs = [(each, run) for each in root.iterfind("{*}experiment") for run in each.iterfind("{*}run")]
    run_names_repeat = len({run.get("id") for _, run in runs}) < len(runs)
    cqs, curves = [], []
    for experiment, run in runs:
        plate = f"{experiment.get('id')} " * run_names_repeat + run.get("id", "")
        for reaction in run.iterfind("{*}react"):
            well, name = _well(reaction.get("id", ""), run), _reference(reaction, "sample")
            sample = samples.get(name, Element(""))
            about = [sample.findtext("{*}type", ""), sample.findtext("{*}quantity/{*}value", "")]
            for data in reaction.iterfind("{*}data"):
                target, omit = _reference(data, "tar"), data.findtext("{*}excl", "false") or "false"
                cqs.append([plate, well, name, target, dyes.get(target, ""), *about, omit, _cq(data)])
                points = [
                    [each.findtext(tag, "") for tag in ("{*}cyc", "{*}fluor")]
                    for each in data.iterfind("{*}adp")
                ]
                curves += [
                    [plate, well, name, target, cycle.removesuffix(".0"), value] for cycle, value in points
                ]
    if curves and not any(row[-1] for row in cqs):
        return [["plate", "well", "sample", "target", "cycle", "fluorescence"], *curves]
    return [["plate", "well", "sample", "target", "dye", "task", "quantity", "omit", "Cq"], *cqs]


def _reference(element: Element, tag: str) -> str:
    """Version 1.0 gives some as text."""
    found = element.find(f"{{*}}{tag}")
    return "" if found is None else found.get("id") or found.text or ""


def _cq(data: Element) -> str:
    """The standard's mark for a reaction with no Cq is -1."""
    text = data.findtext("{*}cq", "").strip()
    return "" if text.startswith("-") or text.lower() == "nan" else text


def _well(label: str, run: Element) -> str:
    """Reactions are numbered from 1, row by row. The tubes of a rotor are taken as rows of 12."""
    if name := named_well(label):
        return name
    width = run.findtext("{*}pcrFormat/{*}columns", "").strip()
    size = re.match(r"\d*", run.findtext("{*}pcrFormat", "").strip())
    columns = int(width) if width.isdecimal() else _COLUMNS_IN_1_0.get(size[0] if size else "", 1)
    columns = columns if 1 < columns <= MOST_COLUMNS else 12
    if not label.isdecimal() or not 0 < int(label[:9]) <= columns * len(ROW_LETTERS):
        raise LabtrioError(f"the reaction {label!r} of the run {run.get('id')!r} is at no well of a plate")
    row, column = divmod(int(label) - 1, columns)
    return well_at(row + 1, column + 1)
