"""Lists the files of a folder or an archive in one way. Nothing is unpacked to disk."""

import contextlib
import functools
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from sacnn.data.formats.archives import (
    MAX_EXPANSION,
    Allowance,
    open_tar,
    tar_members,
    zip_members,
)
from sacnn.errors import InputError

MAX_FILE_BYTES = 2**31

_DAMAGE = (
    *(OSError, EOFError, tarfile.TarError, zipfile.BadZipFile),
    *(zlib.error, lzma.LZMAError, zstd.ZstdError),
)
# How zipfile and tarfile report encryption, a broken link, and a header's senseless name or offset.
_ARCHIVE_DAMAGE = (RuntimeError, KeyError, ValueError, OverflowError)
_OUTSIDE = re.compile(r"^(\.{0,2}/)+")
_ARCHIVE_NAME = re.compile(r".*\.(zip|tgz|tar(\.(gz|xz|bz2|zst))?)", re.IGNORECASE)


class Entry(NamedTuple):
    """A file's path inside its folder or archive, and how to open it during the walk.

    Attributes:
      size: its length, where seeking its end would be slow.
      allowance: is charged for what it unpacks to, if it is gzipped.
    """

    name: PurePosixPath
    open: Callable[[], Any]
    size: int | None = None
    allowance: Allowance | None = None

    @property
    def suffix(self) -> str:
        """In lower case, and without any `.gz`."""
        return PurePosixPath(self.name.name.lower().removesuffix(".gz")).suffix

    @property
    def is_gzipped(self) -> bool:
        return self.name.name.lower().endswith(".gz")

    @property
    def is_hidden(self) -> bool:
        return any(map(_is_hidden, self.name.parts))

    @contextlib.contextmanager
    def stored(self) -> Iterator[tuple[Any, int]]:
        """The open file, gzipped or not, and its length, which for a pipe is 0."""
        with reading(self.name, *_ARCHIVE_DAMAGE), self.open() as file:
            size = self.size
            if size is None and file.seekable():
                size = file.seek(0, os.SEEK_END)
                file.seek(0)
            yield file, size or 0

    @contextlib.contextmanager
    def stream(self) -> Iterator[Any]:
        """The open file, unpacked as it is read if it is gzipped."""
        with self.stored() as (file, _):
            yield gzip.open(file) if self.is_gzipped else file  # noqa: SIM115

    def read(self) -> bytes:
        """All of the file, which may be expanding from a small one into a huge one."""
        with self.stored() as (file, size):
            self._check_size(size)
            return self._gunzip(file) if self.is_gzipped else b"".join(self._chunks(file))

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
        name = self.name.with_suffix("") if self.is_gzipped else self.name
        return Entry(name, functools.partial(io.BytesIO, self.read()))

    def _gunzip(self, file: Any) -> bytes:
        """A file that packs suspiciously well is measured before it is kept."""
        with gzip.open(file) as stream:
            chunks = []
            for chunk in self._chunks(stream):
                chunks.append(chunk)
                if file.seekable() and stream.tell() > MAX_EXPANSION * file.tell():
                    self._charge(size := stream.seek(MAX_FILE_BYTES + 1))
                    stream.seek(0)
                    return stream.read(size)
            self._charge(stream.tell())
            return b"".join(chunks)

    def _chunks(self, stream: Any) -> Iterator[bytes]:
        size = 0
        while chunk := stream.read(2**20):
            self._check_size(size := size + len(chunk))
            yield chunk

    def _charge(self, size: int) -> None:
        self._check_size(size)
        if self.allowance:
            self.allowance.spend(size)

    def _check_size(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            raise InputError(f"{self.name} is over the limit of {MAX_FILE_BYTES:,} bytes.")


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
        raise InputError(f"Cannot read {name}: {str(error) or 'it is damaged.'}") from error


def walk(path: Path) -> Iterator[Entry]:
    """The files in a folder or a tar or zip archive, other than hidden ones; or the one file."""
    with reading(path, *_ARCHIVE_DAMAGE):
        if path.is_dir():
            entries = _folder_entries(path, PurePosixPath(), frozenset(), Allowance(path))
        else:
            entries = _file_entries(path)
        yield from (entry for entry in entries if not entry.is_hidden)


def tar_entries(tar: tarfile.TarFile, file: Any, allowance: Allowance) -> Iterator[Entry]:
    for name, open_member, size in tar_members(tar, file, allowance):
        yield Entry(_inside(name), open_member, size, allowance)


def _file_entries(path: Path) -> Iterator[Entry]:
    if path.suffix.lower() in (".npz", ".npy") or not path.is_file():
        yield single_file(path)
        return
    allowance = Allowance(path, path.stat().st_size)
    with path.open("rb") as file:
        if tar := open_tar(file):
            yield from tar_entries(tar, file, allowance)
        elif zipfile.is_zipfile(file):
            archive = zipfile.ZipFile(file)
            for member in zip_members(archive, allowance):
                open_member = functools.partial(archive.open, member)
                # Some of Windows' own tools write its separator, against the format.
                if not (name := member.filename.replace("\\", "/")).endswith("/"):
                    yield Entry(_inside(name), open_member, member.file_size, allowance)
        elif _ARCHIVE_NAME.fullmatch(path.name):
            raise InputError(f"Cannot read {path}: it is not a whole tar or zip archive.")
        else:
            yield single_file(path)


def _inside(name: str) -> PurePosixPath:
    """`zip -r data.zip ../data` keeps the dots, which would hide every file."""
    return PurePosixPath(_OUTSIDE.sub("", name))


def _folder_entries(
    folder: Path, name: PurePosixPath, above: frozenset[Path], allowance: Allowance
) -> Iterator[Entry]:
    """Follows links, which people use to assemble data sets, but not round a loop."""
    if (real := folder.resolve()) in above:
        return
    for child in list(os.scandir(folder)):
        if _is_hidden(child.name):
            continue
        if child.is_dir():
            yield from _folder_entries(Path(child), name / child.name, above | {real}, allowance)
        # A pipe would never open. A broken link is reported if it is read.
        elif child.is_file() or not Path(child).exists():
            entry = Entry(name / child.name, functools.partial(open, child, "rb"), None, allowance)
            if entry.is_gzipped and child.is_file():
                allowance.packed += child.stat().st_size
            yield entry


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
