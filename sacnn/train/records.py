"""What training writes to its run folder, and takes up again from it."""

import contextlib
from collections.abc import Iterable
from typing import Any

from sacnn.train import hosts
from sacnn.train.checkpoints import Checkpoints, Progress
from sacnn.train.folder import RunFolder
from sacnn.train.logs import MetricsLog
from sacnn.train.step import State


class Records(contextlib.ExitStack):
    """Checkpoints, the log and the results. Every host may call these; only the writer writes."""

    def __init__(self, folder: RunFolder) -> None:
        super().__init__()
        self._folder = folder

    def claim(self, *run: Any) -> bool:
        """Takes the arguments of `RunFolder.claim`. Says whether the run has finished."""

        def claim() -> bool:
            self.enter_context(self._folder.claim(*run))
            return self._folder.has("summary.json")

        return hosts.from_writer(claim)

    def resume(self, shapes: State) -> tuple[State, Any, Progress] | None:
        """The latest state, chosen variables and progress, if any. It comes before any writing."""

        def resume() -> tuple[State, Any, Progress] | None:
            self._checkpoints = stored = self.enter_context(Checkpoints(self._folder.checkpoints))
            saved = None
            if stored.latest_step is not None:
                state = stored.restore("state", shapes)
                saved = state, stored.restore("chosen", shapes.variables), stored.restore_progress()
            self._log = self.enter_context(MetricsLog(self._folder, stored.latest_step or 0))
            return saved

        return hosts.from_writer(resume)

    def log(self, step: int, epoch: int, metrics: dict[str, float]) -> None:
        if hosts.is_writer():
            self._log.write(step, epoch, metrics)

    def save(self, state: State, chosen: Any, progress: Progress) -> None:
        if hosts.is_writer():
            self._checkpoints.save(state, chosen, progress)

    def conclude(self, files: Iterable[tuple[str, bytes]], summary: dict[str, Any]) -> None:
        """The summary goes last, since it marks the run as finished."""
        if hosts.is_writer():
            for name, content in files:
                self._folder.write_bytes(name, content)
            self._folder.write("summary.json", summary)
