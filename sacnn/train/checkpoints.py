"""Saves and restores a run with Orbax."""

import contextlib
import dataclasses
import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from sacnn.errors import InputError, WriteError
from sacnn.output import writing
from sacnn.train.checksums import is_intact, write_checksums
from sacnn.train.folder import RunFolder
from sacnn.train.step import State

_SPARE_BYTES = 2**20


@dataclasses.dataclass
class Progress:
    """How far a run has come.

    Attributes:
      step: the number of steps taken.
      epoch_loss: the sum of the training losses so far in this epoch.
      chosen_epoch: the epoch whose weights are best on validation data; with none, the last.
      validation: that epoch's validation metrics.
      seconds: time spent on each activity, over every launch.
    """

    step: int = 0
    epoch_loss: float = 0.0
    chosen_epoch: int = 0
    validation: dict[str, float] = dataclasses.field(default_factory=dict)
    seconds: dict[str, float] = dataclasses.field(default_factory=dict)


class Checkpoints(contextlib.ExitStack):
    """The two latest checkpoints, each with the items `state`, `chosen` and `progress`.

    Arrays go through the host both ways, so that a checkpoint names no device.
    """

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        super().__init__()
        self._folder = folder
        # Orbax narrates every save, and warns of every read-only manager.
        logger = logging.getLogger("absl")
        self.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        # Orbax would otherwise wait for the other hosts, which never come here.
        host = jax.process_index()
        alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
        if not read_only:
            with writing(folder):
                folder.mkdir(parents=True, exist_ok=True)
        options = ocp.CheckpointManagerOptions(
            max_to_keep=None if read_only else 2,
            read_only=read_only,
            create=False,
            cleanup_tmp_directories=not read_only,
            enable_async_checkpointing=False,
            multiprocessing_options=alone,
        )
        self._manager = ocp.CheckpointManager(self._plain_path(), options=options)
        self.callback(self._manager.close)

    def _plain_path(self) -> Path:
        """Orbax takes [ for a pattern and \\ for a slash, and then saves what it cannot restore.
        So it reaches a folder with an unusual name through a link."""
        if re.fullmatch(r"[\w./ -]+", str(self._folder)):
            return self._folder
        link = Path(self.enter_context(tempfile.TemporaryDirectory()), "checkpoints")
        link.symlink_to(self._folder)
        return link

    @property
    def latest_step(self) -> int | None:
        return self._manager.latest_step()

    def save(self, state: State, chosen: Any, progress: Progress) -> None:
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(jax.device_get(state)),
            chosen=ocp.args.StandardSave(jax.device_get(chosen)),
            progress=ocp.args.JsonSave(dataclasses.asdict(progress)),
        )
        with writing(path := self._folder / str(progress.step)):
            self._find_room(sum(array.nbytes for array in jax.tree.leaves((state, chosen))))
        try:
            self._manager.save(progress.step, args=items, force=True)
        except Exception as error:  # TensorStore ends a long message with the system's own.
            raise WriteError(path, str(error).rpartition(": ")[2]) from error
        write_checksums(path)

    def _find_room(self, size: int) -> None:
        """A save that fails part-way harms no other, but Orbax's threads print pages about it."""
        with tempfile.TemporaryFile(dir=self._folder) as probe:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(probe.fileno(), 0, size + _SPARE_BYTES)

    def restore(self, item: str, like: Any = None) -> Any:
        """The latest `state` or `chosen` as NumPy arrays, in the tree `like` or in dictionaries."""
        template = jax.tree.map(lambda array: np.empty(array.shape, array.dtype), like)
        return self._restore(item, ocp.args.StandardRestore(template))

    def restore_progress(self) -> Progress:
        return Progress(**self._restore("progress", ocp.args.JsonRestore()))

    def _restore(self, item: str, args: Any) -> Any:
        step = self.latest_step
        damaged = InputError(
            f"Cannot read the checkpoint {self._folder / str(step)}. Move it out of the run "
            "folder, with any summary.json, and the command that trained it carries on from the "
            "one before."
        )
        if not is_intact(self._folder / str(step), item):
            raise damaged
        try:
            return self._manager.restore(step, args=ocp.args.Composite(**{item: args}))[item]
        except Exception as error:  # Orbax passes on TensorStore's failures as plain Exception.
            raise damaged from error


def chosen_variables(folder: RunFolder) -> Any:
    """The variables of a run's best epoch so far, on the host."""
    if not folder.checkpoints.exists():
        raise InputError(f"{folder.path} has no checkpoints folder, which holds the weights.")
    summary = None
    with contextlib.suppress(InputError):  # The weights are good without it.
        summary = folder.read("summary.json")
    with Checkpoints(folder.checkpoints, read_only=True) as checkpoints:
        epoch = checkpoints.latest_step and checkpoints.restore_progress().chosen_epoch
        if summary and summary.get("chosen_epoch") != epoch:
            raise InputError(
                f"{folder.path} has lost its last checkpoint. Remove its summary.json, and run the "
                "command that trained it again."
            )
        if not epoch:
            raise InputError(f"{folder.path} has no saved epoch yet. Train it further first.")
        return checkpoints.restore("chosen")
