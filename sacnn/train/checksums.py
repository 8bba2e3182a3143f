"""A list of a folder's digests, as `sha256sum` writes it. Orbax does not notice a changed value."""

import hashlib
import re
from pathlib import Path

from sacnn.output import write_output

_NAME = "SHA256SUMS"


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_checksums(folder: Path) -> None:
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    lines = (f"{file_digest(file)}  {file.relative_to(folder)}\n" for file in files)
    write_output(folder / _NAME, "".join(lines).encode())


def is_intact(folder: Path, part: str) -> bool:
    """Whether the listed files under `part` are as they were. A folder may have no list."""
    listing = (folder / _NAME).read_text(errors="replace") if (folder / _NAME).exists() else ""
    return all(
        (folder / name).is_file() and file_digest(folder / name) == digest
        for digest, name in re.findall(rf"^(\w{{64}})  ({part}/.+)\n", listing, re.MULTILINE)
    )
