"""The file that `--output` names."""

import mmap
import re
from pathlib import Path

from sacnn.errors import InputError


def check_output(path: Path, signature: bytes, what: str, source: Path | None = None) -> None:
    """Only an earlier output of the same kind may be overwritten, and never by one made from it.

    Args:
      signature: a pattern that matches the start of such a file.
      what: what to call one.
    """
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"--output must name a file in a folder that exists; got {path}.")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            is_ours = bool(re.match(signature, content, re.DOTALL))
        if not is_ours or (source and path.resolve() == source.resolve()):
            raise InputError(f"{path} exists, and is not {what}. Choose another --output.")


def write_output(path: Path, content: bytes) -> None:
    """Replaces a file at a stroke, so that a failure leaves no half of one."""
    if path.exists() and not path.is_file():  # A device or a pipe.
        path.write_bytes(content)
        return
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
