"""Files appear whole or not at all, and one that may hold a person's work is replaced only on request."""

import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from labtrio.schema.errors import LabtrioError


def write_file(target: Path, content: str | bytes) -> None:
    """Through a draft that then takes the target's place. After a full disk or a kill, the old stands."""
    draft = target.with_name(f".labtrio-{os.getpid()}-{target.name[:50]}.part")
    try:
        # A link in someone else's folder could lead anywhere.
        if target.is_symlink() or (target.exists() and not target.is_file()):
            raise LabtrioError(f"cannot write {target}: it is a link, a folder or a device")
        if target.exists():  # before it has any content, so that a private file is never open to others
            draft.touch()
            draft.chmod(target.stat().st_mode | stat.S_IWUSR)
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(target)
    except OSError as error:
        raise LabtrioError(f"cannot write {target}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def in_the_way(files: Mapping[Path, bytes]) -> Path | None:
    """The first of these files that holds something else now."""
    held = (path for path in files if path.is_file() and path.stat().st_size)
    return next((path for path in held if path.read_bytes() != files[path]), None)


def save_files(files: Mapping[Path, bytes], overwrite: bool) -> None:
    """If one is in the way, none is written."""
    try:
        if not overwrite and (path := in_the_way(files)):
            raise LabtrioError(f"{path} exists and differs; choose another name, or replace it (--overwrite)")
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, content)
    except OSError as error:
        raise LabtrioError(f"cannot write {error.filename or next(iter(files))}: {error.strerror}") from None


def save_text(path: Path, writers: Mapping[str, Callable[[], str]], overwrite: bool) -> None:
    """Write what the writer for the path's suffix gives."""
    if not (writer := writers.get(path.suffix.lower())):
        raise LabtrioError(f"{path} should end in {' or '.join(writers)}")
    save_files({path: writer().encode()}, overwrite)
