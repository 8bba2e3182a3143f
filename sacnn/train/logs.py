"""Writes each epoch's metrics to `metrics.jsonl` and to TensorBoard."""

import contextlib
import json

from tensorboardX import SummaryWriter

from sacnn.data.formats.files import reading
from sacnn.train.folder import RunFolder

_NAME = "metrics.jsonl"


class MetricsLog(contextlib.AbstractContextManager):
    """A log that starts from `step`: later entries are dropped, to be trained and logged again."""

    def __init__(self, folder: RunFolder, step: int) -> None:
        self._path = folder.path / _NAME
        lines = self._path.read_text().splitlines(keepends=True) if folder.has(_NAME) else []
        whole = (line for line in lines if line.endswith("}\n"))
        with reading(self._path, ValueError, KeyError):
            kept = [line for line in whole if json.loads(line)["step"] <= step]
        folder.write_bytes(_NAME, "".join(kept).encode())
        # Event files are named by the second, so a quick relaunch needs a suffix to keep the last.
        self._events = SummaryWriter(
            str(folder.path), purge_step=step + 1, filename_suffix=f".{step}"
        )

    def __exit__(self, *_: object) -> None:
        self._events.close()

    def write(self, step: int, epoch: int, metrics: dict[str, float]) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps({"step": step, "epoch": epoch, **metrics}) + "\n")
        for name, value in metrics.items():
            self._events.add_scalar(name, value, step)
        self._events.flush()
