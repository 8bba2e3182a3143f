"""Writes each epoch's metrics to `metrics.jsonl` and to TensorBoard."""

import contextlib
import json
import time

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary

from sacnn.output import writing
from sacnn.train.folder import METRICS, RunFolder


class MetricsLog(contextlib.AbstractContextManager):
    """A log that starts from `step`: later entries are dropped, to be trained and logged again.

    An entry is in both files before `write` returns, so no checkpoint is ahead of them.
    `SummaryWriter` would leave that to a thread, in which a full disk goes unnoticed.
    """

    def __init__(self, folder: RunFolder, step: int) -> None:
        self._path = folder.path / METRICS
        kept = (json.dumps(row) + "\n" for row in folder.history() if row.get("step", 0) <= step)
        folder.write_bytes(METRICS, "".join(kept).encode())
        with writing(folder.path):
            # Event files are named by the second, so a quick relaunch needs a suffix.
            self._events = EventsWriter(str(folder.path / "events"), f".{step}")
            # This has TensorBoard forget what an earlier launch logged from here on.
            self._add(step + 1, session_log=SessionLog(status=SessionLog.START))

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):  # All is flushed, unless that has failed already.
            self._events.close()

    def write(self, step: int, epoch: int, metrics: dict[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in metrics.items()]
        with writing(self._path):
            with self._path.open("a") as file:
                file.write(json.dumps({"step": step, "epoch": epoch, **metrics}) + "\n")
            self._add(step, summary=Summary(value=values))

    def _add(self, step: int, **content: object) -> None:
        self._events.write_event(Event(wall_time=time.time(), step=step, **content))
        self._events.flush()
