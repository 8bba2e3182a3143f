"""Lists the files of a folder or an archive in one way. Nothing is unpacked to disk."""

import contextlib
import functools
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sacnn.errors import InputError

MAX_FILE_BYTES = 2**31

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


class Entry(NamedTuple):
    """A file's path inside its folder or archive, and how to open it during the walk."""

    name: PurePosixPath
    open: Callable[[], Any]

    def read(self) -> bytes:
        # zipfile reports encryption with RuntimeError, and tarfile a broken link with KeyError.
        with reading(self.name, RuntimeError, KeyError), self.open() as stream:
            return read_limited(stream, self.name)


def read_limited(stream: io.BufferedIOBase, name: object) -> bytes:
    """All of a stream, which may be expanding a small file into a huge one."""
    chunks, size = [], 0
    while chunk := stream.read(2**20):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_FILE_BYTES:
            raise InputError(f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes a file.")
    return b"".join(chunks)


@contextlib.contextmanager
def reading(name: object, *errors: type[Exception]) -> Iterator[None]:
    """Turns a library's complaint about a damaged file into a message that names the file."""
    complaints = _DAMAGE + errors
    try:
        yield
    except InputError:
        raise
    except complaints as error:
        raise InputError(f"Cannot read {name}: {error}") from error


def walk(path: Path) -> Iterator[Entry]:
    """The files under a folder, or in a tar or zip archive, other than hidden ones."""
    with reading(path):
        for entry in _entries(path):
            if not any(_is_hidden(part) for part in entry.name.parts):
                yield entry


def _entries(path: Path) -> Iterator[Entry]:
    if path.is_dir():
        yield from _folder_entries(path, PurePosixPath(), frozenset())
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile() or member.islnk() or member.issym():
                    yield Entry(
                        PurePosixPath(member.name), functools.partial(_open_member, tar, member)
                    )
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if not name.endswith("/"):
                    yield Entry(PurePosixPath(name), functools.partial(archive.open, name))
    else:
        raise InputError(
            f"{path} is not a folder, an .npz file or a whole tar or zip archive. "
            "If it is one of a data set's files, give the folder that holds them."
        )


def _open_member(tar: tarfile.TarFile, member: tarfile.TarInfo) -> Any:
    """A link gives the member that it points to, never a file outside the archive."""
    if (stream := tar.extractfile(member)) is None:
        raise InputError(f"{member.name} is a link to a folder. Unpack the archive first.")
    return stream


def _folder_entries(folder: Path, name: PurePosixPath, above: frozenset[Path]) -> Iterator[Entry]:
    """Follows links, which people use to assemble data sets, but not round a loop."""
    if (real := folder.resolve()) in above:
        return
    for child in os.scandir(folder):
        if not child.is_dir():
            yield Entry(name / child.name, functools.partial(open, child.path, "rb"))
        elif not _is_hidden(child.name):
            yield from _folder_entries(Path(child), name / child.name, above | {real})


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
