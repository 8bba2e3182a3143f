"""Writes files so that nothing is lost: no half of one, and none of the user's."""

import contextlib
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from sacnn.errors import InputError, WriteError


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
    """Replaces a file at a stroke, so that a crash or a failure leaves the old one or the new."""
    with writing(path):
        if path.exists() and not path.is_file():  # A device or a pipe.
            path.write_bytes(content)
            return
        target = path.resolve()  # A link stays a link.
        partial = target.with_name(f".{target.name[-50:]}.partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names what could not be written. The system's own error on a full disk names nothing."""
    try:
        yield
    except OSError as error:
        raise WriteError(path, error.strerror or str(error)) from error
