"""The members of tar and zip archives, checked to be whole and of a bearable size."""

import dataclasses
import functools
import itertools
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from typing import Any, Self

from sacnn.errors import InputError

MAX_UNPACKED_BYTES = 2**32
MAX_EXPANSION = 100

_DEFLATE_EXPANSION = 1032  # The most that the format can give.
_SLACK_BYTES = 2**23  # More than a tar's headers ever take.


@dataclasses.dataclass
class Allowance:
    """Counts what an archive, or a folder's gzipped files, unpack to.

    The limit grows with the packed size, since a large archive of photos does no harm.
    """

    name: object
    packed: int = 0
    unpacked: int = 0

    @property
    def is_suspect(self) -> bool:
        return self.unpacked > MAX_EXPANSION * self.packed

    def spend(self, size: int) -> None:
        self.unpacked += size
        if self.is_suspect and self.unpacked > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{self.name} unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes, and to "
                f"over {MAX_EXPANSION} times its size. If it is sound, give it uncompressed."
            )


def zip_members(archive: zipfile.ZipFile, allowance: Allowance) -> list[zipfile.ZipInfo]:
    """The files. `zipfile` never gives more of one than its `file_size`."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    for member in members:
        is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if is_bounded and member.file_size > _DEFLATE_EXPANSION * allowance.packed:
            raise zipfile.BadZipFile(f"it is too small to hold {member.filename}, as it claims to.")
    allowance.spend(sum(member.file_size for member in members))
    return members


def open_tar(file: Any) -> tarfile.TarFile | None:
    """The archive in an open file, compressed or not, if it starts as one."""
    try:
        tar = tarfile.open(fileobj=file, tarinfo=_StrictHeader)  # noqa: SIM115
    except tarfile.ReadError:
        return None
    return tar if tar.offset else None  # Any file that starts with zeros passes for an empty one.


def tar_members(
    tar: tarfile.TarFile, file: Any, allowance: Allowance
) -> Iterator[tuple[str, Callable[[], Any], int | None]]:
    """Each file's name, how to open it, and its size. `file` is what `tar` was opened from."""
    headers = _headers(tar, allowance)
    read_ahead: list[tarfile.TarInfo] = []

    def follow(link: tarfile.TarInfo) -> Any:
        """The member that it points to, never a file outside the archive."""
        read_ahead.extend(headers)  # tarfile would list them all, unchecked.
        if (stream := tar.extractfile(link)) is None:
            raise InputError(f"{link.name} is a link to a folder. Unpack the archive first.")
        allowance.spend(stream.seek(0, 2))
        stream.seek(0)
        return stream

    for member in itertools.chain(headers, read_ahead):
        # If it packs suspiciously well, find its whole size before any more is kept in memory.
        if allowance.is_suspect or member.offset > MAX_EXPANSION * file.tell():
            read_ahead.extend(headers)
        if member.isfile():
            yield member.name, functools.partial(tar.extractfile, member), member.size
        elif member.islnk() or member.issym():
            yield member.name, functools.partial(follow, member), None


def _headers(tar: tarfile.TarFile, allowance: Allowance) -> Iterator[tarfile.TarInfo]:
    for member in tar:
        allowance.spend(member.offset_data - member.offset + member.size)
        yield member
    # tarfile stops short of the compressed stream's end, where its checksum is.
    while rest := tar.fileobj.read(_SLACK_BYTES):
        allowance.spend(len(rest))
        if len(rest) > tarfile.RECORDSIZE and rest.strip(b"\0"):
            raise tarfile.ReadError("it goes on after its end mark.")


class _StrictHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        """tarfile would take a damaged or missing header for the end, and lose the rest."""
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError:
            raise tarfile.ReadError(f"it is damaged or cut short at byte {tar.offset:,}.") from None

    def _proc_member(self, tar: tarfile.TarFile) -> Self:
        """tarfile's hook for subclasses. It reads long names and pax headers whole."""
        if self.type in b"LKXgx" and self.size > _SLACK_BYTES:
            raise tarfile.HeaderError
        return super()._proc_member(tar)  # type: ignore[misc]
