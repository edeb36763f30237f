"""PubMed XML, and records from JSON or a table."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

from labtrio.formats.references.columns import SOURCE_IS_JOURNAL, field_key
from labtrio.formats.references.paper import Fields
from labtrio.schema.errors import LabtrioError

_NAME_PARTS = (("family", "given"), ("last_name", "first_name"))
_DEEPEST_FIELD = 3  # as in OpenAlex's primary_location.source.display_name
_NESTED = {"authorships", "primarylocation", "biblio", "ids", "keywords", "source"}
_JOINED_NAMES = re.compile(r"(?<=[^\W\d_A-Z]{2})(?<!\bMac)(?=[A-Z])")
_XML_PATHS = {
    "title": ".//ArticleTitle",
    "btitle": ".//BookTitle",
    "year": ".//PubDate",
    "journal": ".//Journal/Title",
    "volume": ".//JournalIssue/Volume",
    "pages": ".//MedlinePgn",
    "doi": "./*/ArticleIdList/ArticleId[@IdType='doi']",
    "lid": ".//ELocationID[@EIdType='doi']",
    "pmid": "./*/PMID",
    "mh": ".//DescriptorName",
    "ot": ".//Keyword",
    "pt": ".//PublicationType",
    "rin": ".//CommentsCorrections[@RefType='RetractionIn']/RefSource",
    "ein": ".//CommentsCorrections[@RefType='ErratumIn']/RefSource",
    "eci": ".//CommentsCorrections[@RefType='ExpressionOfConcernIn']/RefSource",
}


def xml_records(text: str) -> Iterator[tuple[str, Fields]]:
    if "<!ENTITY" in text:
        raise LabtrioError("it defines XML entities, which no PubMed export does")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise LabtrioError(f"it is not valid XML: {error}") from None
    if root.tag != "PubmedArticleSet":
        raise LabtrioError("this XML is not PubMed's; export RIS instead")
    for number, article in enumerate(root, start=1):
        yield f"record {number}", _article_fields(article)


def _article_fields(article: ElementTree.Element) -> Fields:
    fields = {}
    for name, path in _XML_PATHS.items():
        gap = " " if name == "year" else ""  # a date's parts are elements, and so are a title's italics
        fields[name] = [gap.join(each.itertext()) for each in article.iterfind(path)]
    fields["abstract"] = list(map(_labelled, article.iterfind(".//Abstract/AbstractText")))
    fields["authors"] = list(map(_author, article.iterfind(".//AuthorList/Author")))
    return fields


def _labelled(part: ElementTree.Element) -> str:
    label, text = part.get("Label"), "".join(part.itertext())
    return f"{label}: {text}" if label else text


def _author(author: ElementTree.Element) -> str:
    parts = map(author.findtext, ("LastName", "ForeName", "CollectiveName"))
    return ", ".join(filter(None, parts))


def json_records(value: Any) -> Iterator[tuple[str, Fields]]:
    """A list of records, bare or under a key, with plain, CSL or Crossref field names."""
    while isinstance(value, dict) and not {"title", "doi"} & {str(key).lower() for key in value}:
        value = _unwrapped(value)
    for number, record in enumerate(value if isinstance(value, list) else [value], start=1):
        if not isinstance(record, Mapping):
            raise LabtrioError(f'item {number} is not a record such as {{"title": "..."}}')
        yield f"record {number}", record_fields(record)


def _unwrapped(envelope: dict[str, Any]) -> Any:
    """What a service's answer holds: its list of records, or else its message."""
    lists = [each for each in envelope.values() if isinstance(each, list) and each]
    inner = [each for each in lists if isinstance(each[0], dict)]
    if not inner:
        inner = [envelope[key] for key in ("message", "result") if key in envelope]
    if len(inner) != 1:
        raise LabtrioError("the JSON should hold one list of records")
    return inner[0]


def record_fields(record: Mapping[Any, Any]) -> Fields:
    """With the nested fields of Crossref, OpenAlex and Lens brought to the top."""
    values = {field_key(str(name)): value for name, value in record.items()}
    fields = {key: _cells(value) for key, value in values.items()}
    for key in _NESTED & values.keys():
        for inner, cell in _nested_cells(key, values[key], _DEEPEST_FIELD):
            fields.setdefault(inner, []).append(cell)
    for each in _objects(values.get("externalids")):
        fields.setdefault(field_key(str(each.get("type"))), _cells(each.get("value")))
    if isinstance(index := values.get("abstractinvertedindex"), dict):
        fields["abstractinvertedindex"] = [_from_inverted_index(index)]
    _settle_names(fields)
    fields["notices"] = [*fields.get("notices", ()), *_crossref_notices(values)]
    return fields


def _settle_names(fields: dict[str, list[str]]) -> None:
    """Some fields mean one thing in one database and another in the next."""
    if "itemtitle" in fields:  # Springer puts nothing between one author and the next
        fields["authors"] = [name for cell in fields.get("authors", ()) for name in _JOINED_NAMES.split(cell)]
    if SOURCE_IS_JOURNAL & fields.keys():
        fields.setdefault("sourcetitle", fields.get("source", []))
    if "notices" in fields:  # one of our own records
        fields["sourceofrecord"] = fields.get("source", [])


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _nested_cells(key: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    for each in _objects(value) if depth > 1 else ():
        for name, inner in each.items():
            inner_key = key + field_key(str(name))
            if isinstance(inner, str | int):
                yield inner_key, str(inner)
            yield from _nested_cells(inner_key, inner, depth - 1)


def _from_inverted_index(index: dict[str, Any]) -> str:
    """OpenAlex gives an abstract as each word's positions."""
    listed = {word: places for word, places in index.items() if isinstance(places, list)}
    placed = [(place, word) for word, places in listed.items() for place in places if isinstance(place, int)]
    return " ".join(word for _, word in sorted(placed))


def _crossref_notices(values: Mapping[str, Any]) -> list[str]:
    """Every kind of update, worded as PubMed words its own. A paper changed in place updates itself."""
    own_doi = str(values.get("doi")).lower()
    in_place = [each for each in _objects(values.get("updateto")) if str(each.get("DOI")).lower() == own_doi]
    notices = []
    for update in (*_objects(values.get("updatedby")), *in_place):
        kind = re.sub("[-_]", " ", str(update.get("type") or "update")).capitalize()
        notices.append(f"{kind} in: {update.get('DOI') or 'a notice without a DOI'}")
    return list(dict.fromkeys(notices))


def _cells(value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [cell for each in value for cell in _cells(each)]
    if not isinstance(value, dict):
        return [] if value is None else [str(value)]
    for parts in _NAME_PARTS:
        if name := ", ".join(str(value[key]) for key in parts if value.get(key)):
            return [name]
    return _cells([value.get(key) for key in ("date-parts", "literal", "name", "raw")])
