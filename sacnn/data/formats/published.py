"""Finds a publisher's files, wherever they are in a folder or an archive."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path

from sacnn.data.examples import Split
from sacnn.data.formats.binary import Files
from sacnn.data.formats.files import walk
from sacnn.data.formats.labels import numbered
from sacnn.errors import InputError


@dataclasses.dataclass(frozen=True)
class Publication:
    """How a data set is published.

    Attributes:
      splits: each split's file names.
      read_split: takes the files, one split's names, and the names of the classes.
      archive: the name of the archive that holds the files, if there is one.
      names_file: the file that lists the classes, one a line, if there is one.
    """

    splits: Mapping[str, tuple[str, ...]]
    read_split: Callable[[Files, tuple[str, ...], list[str]], Split]
    archive: str | None = None
    names_file: str | None = None

    @property
    def required(self) -> list[str]:
        return [name for names in self.splits.values() for name in names]

    def find(self, path: Path) -> dict[str, bytes]:
        """Those of the publisher's files that are under `path`, gzipped or not."""
        wanted = {_plain(name): name for name in [*self.required, self.names_file] if name}
        files: dict[str, bytes] = {}
        archive = None
        for entry in walk(path):
            if entry.name.name == self.archive and path.is_dir():
                archive = path / entry.name
            elif name := wanted.get(_plain(entry.name.name)):
                data = entry.read()
                if files.setdefault(name, data) != data:
                    raise InputError(f"{path} holds two different copies of {name}.")
        if archive and not files.keys() >= {*self.required}:
            return self.find(archive)
        return files

    def read(self, path: Path, classes: int) -> tuple[dict[str, Split], list[str]] | None:
        """The splits and the class names, or `None` if `path` holds none of its files."""
        files = self.find(path)
        missing = [name for name in self.required if name not in files]
        if missing == self.required:
            return None
        if missing:
            raise InputError(
                f"{path} lacks {', '.join(missing)}. Give the folder of all the files."
            )
        class_names = numbered(classes)
        if self.names_file in files:
            class_names = files[self.names_file].decode("utf-8-sig", "replace").split()
        if len(class_names) != classes:
            raise InputError(f"{self.names_file} lists {len(class_names)} classes, not {classes}.")
        splits = {k: self.read_split(files, names, class_names) for k, names in self.splits.items()}
        return splits, class_names


def _plain(name: str) -> str:
    """Some unpacking tools turn `train-images-idx3-ubyte.gz` into `train-images.idx3-ubyte`."""
    return name.lower().removesuffix(".gz").replace(".idx", "-idx")
