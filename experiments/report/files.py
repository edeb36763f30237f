"""Saves a report's files in place of the last report's, and never over a person's own work."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from labtrio.formats.page import is_page
from labtrio.formats.saving import in_the_way, save_files
from labtrio.schema.errors import LabtrioError

MANIFEST = ".report-files.json"
"""Holds the name and SHA-256 of each file that a report wrote, by which an edited one is known."""
_SECONDS_TO_WRITE = 5  # far longer than a report's files take, and shorter than a person's edit


def save_report(files: Mapping[Path, bytes], folder: Path, overwrite: bool) -> None:
    manifest = folder / MANIFEST
    for path in (*files, manifest):
        if links := [each for each in (path, path.parent) if each != folder and each.is_symlink()]:
            raise LabtrioError(f"cannot write the report: {links[0]} is a link")
    written = _written_before(files, folder)
    not_ours = {path: content for path, content in files.items() if _mark_of(path) not in written}
    if not overwrite and (own := in_the_way(not_ours)):
        raise LabtrioError(
            f"the report would replace {own}, which is not as a report left it; "
            "move that file, or replace it with `labtrio report --overwrite`"
        )
    new = {_mark(path, content) for path, content in files.items()}
    # While the files are being replaced, both versions are the report's.
    save_files({manifest: json.dumps(sorted(written | new)).encode(), **files}, overwrite=True)
    for path in [*folder.glob("figures/*.svg"), *folder.glob("data/*.csv")]:
        if path not in files and not path.parent.is_symlink() and _mark_of(path) in written:
            path.unlink()  # it would show what no longer holds
    save_files({manifest: json.dumps(sorted(new)).encode()}, overwrite=True)


def _written_before(files: Mapping[Path, bytes], folder: Path) -> set[str]:
    """Without a manifest, a report's page vouches for the files that were written along with it."""
    try:
        return set(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        page = folder / "report.html"
    if not is_page(page):
        return set()
    written_by = page.stat().st_mtime + _SECONDS_TO_WRITE
    return {_mark_of(path) for path in files if path.is_file() and path.stat().st_mtime <= written_by}


def _mark_of(path: Path) -> str:
    return _mark(path, path.read_bytes()) if path.is_file() else ""


def _mark(path: Path, content: bytes) -> str:
    return f"{path.name} {hashlib.sha256(content).hexdigest()}"
