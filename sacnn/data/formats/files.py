"""Lists the files of a folder or an archive in one way. Nothing is unpacked to disk."""

import contextlib
import functools
import gzip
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

    @property
    def suffix(self) -> str:
        """In lower case, and without any `.gz`."""
        return PurePosixPath(self.name.name.lower().removesuffix(".gz")).suffix

    @property
    def is_hidden(self) -> bool:
        return any(map(_is_hidden, self.name.parts))

    @contextlib.contextmanager
    def stream(self) -> Iterator[Any]:
        """The open file, unpacked as it is read if it is gzipped."""
        # zipfile reports encryption with RuntimeError, and tarfile a broken link with KeyError.
        with reading(self.name, RuntimeError, KeyError), self.open() as file:
            yield gzip.open(file) if self.name.suffix.lower() == ".gz" else file  # noqa: SIM115

    def read(self) -> bytes:
        """All of the file, which may be expanding from a small one into a huge one."""
        chunks, size = [], 0
        with self.stream() as stream:
            while chunk := stream.read(2**20):
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_FILE_BYTES:
                    raise InputError(f"{self.name} is over the limit of {MAX_FILE_BYTES:,} bytes.")
        return b"".join(chunks)

    def text(self, encoding: str) -> str:
        try:
            return self.read().decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise InputError(f"data.encoding: there is no encoding {encoding!r}.") from None
        except UnicodeError:
            raise InputError(
                f"{self.name} is not text in the encoding {encoding}. Save it as UTF-8, or name "
                "its encoding, as in --config.data.encoding=cp1252 or utf-16."
            ) from None

    def held(self) -> Entry:
        """The same file in memory, so that it can be read after the walk has moved on."""
        name = self.name.with_suffix("") if self.name.suffix.lower() == ".gz" else self.name
        return Entry(name, functools.partial(io.BytesIO, self.read()))


def single_file(path: Path) -> Entry:
    return Entry(PurePosixPath(path.name), functools.partial(path.open, "rb"))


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
    """The files in a folder or a tar or zip archive, other than hidden ones; or the one file."""
    with reading(path):
        yield from (entry for entry in _entries(path) if not entry.is_hidden)


def _entries(path: Path) -> Iterator[Entry]:
    if path.is_dir():
        yield from _folder_entries(path, PurePosixPath(), frozenset())
    elif path.suffix.lower() in (".npz", ".npy"):
        yield single_file(path)
    elif tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            yield from tar_entries(tar)
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if not name.endswith("/"):
                    yield Entry(PurePosixPath(name), functools.partial(archive.open, name))
    elif path.name.lower().endswith((".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")):
        raise InputError(f"Cannot read {path}: it is not a whole tar or zip archive.")
    else:
        yield single_file(path)


def tar_entries(tar: tarfile.TarFile) -> Iterator[Entry]:
    for member in tar:
        if member.isfile() or member.islnk() or member.issym():
            yield Entry(PurePosixPath(member.name), functools.partial(_open_member, tar, member))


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
