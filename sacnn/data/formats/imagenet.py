"""A few of ImageNet's classes, from its class folders or its archive for each class."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from sacnn.data.formats.archives import Allowance, open_tar
from sacnn.data.formats.files import Entry, tar_entries, walk
from sacnn.data.formats.layout import split_named
from sacnn.errors import InputError

# Each subset's WordNet IDs. The first two are those of Chang et al. (2017).
SUBSETS = {
    "image10": "n02056570 n02085936 n02128757 n02690373 n02692877 n03095699 n04254680 n04285008 "
    "n04467665 n07747607",
    "imagedog": "n02085936 n02086646 n02088238 n02091467 n02097130 n02099601 n02101388 n02101556 "
    "n02102177 n02105056 n02105412 n02105855 n02107142 n02110958 n02112137",
    "tiny_image10": "n01443537 n01910747 n02279972 n02129165 n02056570 n04146614 n03662601 "
    "n07747607 n07873807 n09246464",
    "tiny_imagedog": "n02085620 n02094433 n02099601 n02099712 n02106662 n02113799",
}


def class_of(name: object) -> str:
    """The last WordNet ID in a file's path, or nothing."""
    return ["", *re.findall(r"n\d{8}", str(name).lower())][-1]


def identity(name: PurePosixPath) -> tuple[str, str]:
    """The same for two copies of one image."""
    return class_of(name), name.name


def training_files(path: Path, classes: Collection[str]) -> Iterator[Entry]:
    """These classes' files, with their archives opened. No other file is read.

    An archive and its unpacked folder may stand side by side. Of two copies the later name counts,
    so the other is left out unless it comes first.
    """
    entries: Iterable[Entry] = (e for e in walk(path) if _is_wanted(e, classes))
    if path.is_dir():  # In one order on any file system, with an archive before its folder.
        entries = sorted(entries, key=lambda entry: entry.name, reverse=True)
    latest: dict[tuple[str, str], PurePosixPath] = {}
    for entry in itertools.chain.from_iterable(map(_unpacked, entries)):
        if entry.name >= latest.get(key := identity(entry.name), entry.name):
            latest[key] = entry.name
            yield entry


def _is_wanted(entry: Entry, classes: Collection[str]) -> bool:
    splits = map(split_named, entry.name.parts)
    return class_of(entry.name) in classes and {"validation", "test"}.isdisjoint(splits)


def _unpacked(entry: Entry) -> Iterator[Entry]:
    if entry.suffix != ".tar":
        yield entry
        return
    with entry.stored() as (file, size):
        if not (tar := open_tar(file)):
            raise InputError(f"Cannot read {entry.name}: it is not a whole tar archive.")
        for member in tar_entries(tar, file, Allowance(entry.name, size)):
            if not member.is_hidden:
                yield member._replace(name=entry.name / member.name.name)
