"""The run folder: whose it is, and the files in it."""

import contextlib
import fcntl
import io
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sacnn.config import Settings, flatten, from_settings, is_open
from sacnn.data import DatasetInfo
from sacnn.data.formats.files import single_file
from sacnn.data.formats.npz import read_arrays
from sacnn.data.graphs import RULES
from sacnn.errors import InputError, local_path
from sacnn.graph.graclus import Pyramid
from sacnn.graph.storage import from_arrays, to_arrays

FORMAT = 1
_PARTIAL = ".partial"
_GRAPH = "graph.npz"
_TRANSFER = "transfer.json"


def movable_keys(settings: Settings) -> list[str]:
    """The keys that name files which may move, since their digests are compared instead."""
    is_file = {
        "data.path": True,
        "data.graph": settings["data.graph"] not in ("", *RULES),
        "train.start_from": settings["train.start_from"],
    }
    return [key for key in is_file if is_file[key]]


class RunFolder:
    """One run's files. docs/run-folder.md describes them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = local_path("--workdir", path).resolve()
        self.checkpoints = self.path / "checkpoints"

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.path / name).read_text(encoding="utf-8"))
        except FileNotFoundError:
            raise InputError(f"{self.path} has lost its {name}.") from None
        except ValueError as error:
            raise InputError(f"{self.path / name} is damaged: {error}") from error

    def write(self, name: str, content: Any) -> None:
        self.write_bytes(name, json.dumps(content, indent=2).encode() + b"\n")

    def write_bytes(self, name: str, content: bytes) -> None:
        """Replaces a file at a stroke, so that a crash leaves the old one or the new."""
        partial = self.path / _PARTIAL
        partial.write_bytes(content)
        (self.path / name).parent.mkdir(exist_ok=True)
        partial.replace(self.path / name)

    def config(self) -> ConfigDict:
        self.dataset_info()  # It is what marks the folder as a run of a known format.
        return from_settings(flatten(self.read("config.json")))

    def dataset_info(self) -> DatasetInfo:
        stored = self.read("dataset.json") if self.has("dataset.json") else None
        if not isinstance(stored, dict) or "sacnn_format" not in stored:
            raise InputError(f"{self.path} is not a sacnn run folder.")
        if (version := stored.pop("sacnn_format")) != FORMAT:
            raise InputError(
                f"{self.path} has format {version}, and this sacnn reads format {FORMAT}. "
                "Upgrade sacnn."
            )
        return DatasetInfo.from_json(stored)

    def pyramid(self) -> Pyramid | None:
        """The graphs that the run's examples share. Kept whole, they need no builder to agree."""
        if not self.has(_GRAPH):
            return None
        return from_arrays(read_arrays(single_file(self.path / _GRAPH)))

    def _write_pyramid(self, pyramid: Pyramid) -> None:
        content = io.BytesIO()
        np.savez(content, **to_arrays(pyramid))
        self.write_bytes(_GRAPH, content.getvalue())

    def check_config(self, config: ConfigDict) -> None:
        """Refuses a folder that holds anything but a run of this config."""
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Choose another --workdir.")
        # The shell makes a redirected log before the run starts. No file of ours has such a name.
        if all(f.name == _PARTIAL or f.suffix in (".log", ".out") for f in self.path.iterdir()):
            return
        if not self.has("dataset.json"):
            raise InputError(f"{self.path} is not empty, and not a run. Choose another --workdir.")
        self.dataset_info()
        if self.has("config.json") or self.checkpoints.exists():
            before, now = flatten(self.config()), flatten(config)
            moved = movable_keys(now)
            if not before["train.start_from"]:
                moved = [key for key in moved if key != "train.start_from"]
            changes = [
                f"{key} was {before.get(key, 'unset')} and is now {value}"
                for key, value in {**dict.fromkeys(before, "unset"), **now}.items()
                if before.get(key) != value and key not in moved and not is_open(key, value)
            ]
            if changes:
                raise InputError(
                    f"{self.path} holds a run of a different config: {'; '.join(changes)}. "
                    "Choose another --workdir."
                )

    def check_data(self, info: DatasetInfo) -> None:
        before = self.dataset_info() if self.has("dataset.json") else info
        if (before.sha256, before.graph_sha256) != (info.sha256, info.graph_sha256):
            what = "different data" if before.sha256 != info.sha256 else "a different graph"
            raise InputError(
                f"{self.path} holds a run on {what}. Give what it was trained on, or choose "
                "another --workdir."
            )

    @contextlib.contextmanager
    def claim(
        self,
        config: ConfigDict,
        info: DatasetInfo,
        pyramid: Pyramid | None,
        transfer: dict[str, Any] | None = None,
    ) -> Iterator[None]:
        """Starts the folder or checks that it is this run's, and keeps other processes out."""
        self.path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another process is training in {self.path}.") from None
            self.check_data(info)
            self.check_config(config)
            began = self.read(_TRANSFER) if self.has(_TRANSFER) else transfer
            if transfer and began and began["sha256"] != transfer["sha256"]:
                raise InputError(
                    f"{self.path} holds a run that started from other weights. Choose another "
                    "--workdir."
                )
            settings = config.to_dict()
            if config.data.path:
                settings["data"]["path"] = str(local_path("data.path", config.data.path).absolute())
            if not self.has("dataset.json"):
                self.write("dataset.json", {"sacnn_format": FORMAT, **info.to_json()})
            if pyramid and not self.has(_GRAPH):
                self._write_pyramid(pyramid)
            self.write("config.json", settings)
            if transfer:
                self.write(_TRANSFER, transfer)
            yield
        finally:
            os.close(descriptor)
