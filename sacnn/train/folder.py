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

from sacnn.config import Settings, flatten, from_settings
from sacnn.data import Dataset, DatasetInfo
from sacnn.data.formats.files import single_file
from sacnn.data.formats.npy import read_arrays
from sacnn.data.graphs import RULES
from sacnn.errors import InputError, describe, local_path
from sacnn.graph.graclus import Pyramid
from sacnn.graph.storage import from_arrays, to_arrays
from sacnn.output import write_output, writing
from sacnn.train.differences import config_differences, data_differences

FORMAT = 1
METRICS = "metrics.jsonl"
_LOCK = ".lock"
_EXAMPLES = "examples.json"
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


def count_examples(dataset: Dataset) -> dict[str, int]:
    return {name: getattr(dataset, name).size for name in ("train", "validation", "test")}


class RunFolder:
    """One run's files. docs/run-folder.md describes them."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = local_path("--workdir", path).resolve()
        self.checkpoints = self.path / "checkpoints"

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def read(self, name: str) -> Any:
        try:
            with self._reading(name):
                return json.loads((self.path / name).read_text(encoding="utf-8"))
        except FileNotFoundError:
            raise InputError(f"{self.path} has lost its {name}.") from None

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{self.path / name} is damaged: {describe(error)}") from error

    def write(self, name: str, content: Any) -> None:
        self.write_bytes(name, json.dumps(content, indent=2).encode() + b"\n")

    def write_bytes(self, name: str, content: bytes) -> None:
        with writing(path := self.path / name):
            path.parent.mkdir(exist_ok=True)
        write_output(path, content)

    def config(self) -> ConfigDict:
        self.dataset_info()  # It is what marks the folder as a run of a known format.
        with self._reading("config.json"):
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
        with self._reading("dataset.json"):
            return DatasetInfo.from_json(stored)

    def history(self) -> list[dict[str, Any]]:
        """Each epoch's metrics. Half a line at the end, as a kill leaves, is passed over."""
        log, rows = self.path / METRICS, []
        for line in log.read_bytes().splitlines(keepends=True) if log.exists() else []:
            try:
                rows += [json.loads(line)] if line.endswith(b"\n") else []
            except ValueError:
                raise InputError(f"Cannot read {log}. Remove its line {len(rows) + 1}.") from None
        return rows

    def pyramid(self) -> Pyramid | None:
        """The graphs that the run's examples share. Kept whole, they need no builder to agree."""
        if not self.has(_GRAPH):
            return None
        with self._reading(_GRAPH):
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
        if all(f.name.endswith((".log", ".out", _LOCK, ".partial")) for f in self.path.iterdir()):
            return
        if not self.has("dataset.json"):
            raise InputError(f"{self.path} is not empty, and not a run. Choose another --workdir.")
        self.dataset_info()
        if self.has("config.json") or self.checkpoints.exists():
            before, now = flatten(self.config()), flatten(config)
            moved = movable_keys(now)
            if not before["train.start_from"]:
                moved = [key for key in moved if key != "train.start_from"]
            if changes := config_differences(before, now, moved):
                raise InputError(
                    f"{self.path} holds a run of a different config: {'; '.join(changes)}. "
                    "Choose another --workdir."
                )

    def check_data(self, dataset: Dataset) -> None:
        if not self.has("dataset.json"):
            return
        counts = self.read(_EXAMPLES) if self.has(_EXAMPLES) else {}, count_examples(dataset)
        if difference := data_differences(self.dataset_info(), dataset.info, *counts):
            raise InputError(
                f"{self.path} holds a run on {difference}. Give what it was trained on, or choose "
                "another --workdir."
            )

    @contextlib.contextmanager
    def claim(
        self,
        config: ConfigDict,
        dataset: Dataset,
        pyramid: Pyramid | None,
        transfer: dict[str, Any] | None = None,
    ) -> Iterator[None]:
        """Starts the folder or checks that it is this run's, and keeps other processes out."""
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / _LOCK).open("a")  # Across NFS only a file open for writing locks.
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another process is training in {self.path}.") from None
            self.check_data(dataset)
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
                self.write("dataset.json", {"sacnn_format": FORMAT, **dataset.info.to_json()})
                self.write(_EXAMPLES, count_examples(dataset))
            if pyramid and not self.has(_GRAPH):
                self._write_pyramid(pyramid)
            self.write("config.json", settings)
            if transfer:
                self.write(_TRANSFER, transfer)
            yield
