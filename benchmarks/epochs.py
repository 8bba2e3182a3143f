"""Row 10: an epoch through the command line, beside as many bare compiled steps.

`epoch` runs from one line of `metrics.jsonl` to the next, with no validation split. It counts
shuffling, fetching batches and losses, the checks for divergence, the copy of the best weights, the
logs and the console. Checkpoints go by the clock and not by the epoch, so `checkpoint` times one
apart, and the table adds its share. `validation` predicts what would have been held out.
"""

import itertools
import queue
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from benchmarks.forms import Builders, Form, Settings, in_thread
from benchmarks.steps import bare_steps, make_trainer, stand_in
from benchmarks.timing import on_accelerator
from sacnn import cli
from sacnn.config import load_config
from sacnn.train.checkpoints import Checkpoints, Progress
from sacnn.train.records import Records


class Shape(NamedTuple):
    config: str
    steps: int

    def __str__(self) -> str:
        return f"{self.config}, {self.steps} steps"


def shapes(settings: Settings) -> list[Shape]:
    return [Shape(config, 400 if on_accelerator() else 20) for config in ("mnist:quick", "mnist")]


def launched(config: str, overrides: dict[str, Any], workdir: Path) -> Form:
    """Starts what `launch.py` runs, in a thread. Each call lets it train one more epoch."""
    proceed, ended, log = threading.Semaphore(0), queue.Queue[BaseException | None](), Records.log

    def log_and_wait(*arguments: Any, **options: Any) -> None:
        log(*arguments, **options)
        ended.put(None)
        proceed.acquire()

    def launch() -> None:
        flags = [f"--config.{key}={value}" for key, value in overrides.items()]
        try:
            with mock.patch.object(Records, "log", log_and_wait):
                cli.main(["launch.py", f"--config={config}", f"--workdir={workdir}", *flags])
            raise RuntimeError("It has run out of epochs.")
        except BaseException as error:  # The command line ends with SystemExit.
            ended.put(error)

    def wait() -> None:
        if error := ended.get():
            raise RuntimeError(f"launch.py stopped: {error}") from error

    def epoch() -> None:
        proceed.release()
        wait()

    threading.Thread(target=launch, daemon=True).start()
    wait()  # For the first epoch, which compiles.
    return Form(epoch)


def builders(shape: Shape, settings: Settings) -> Builders:
    config, folder = load_config(shape.config), Path(tempfile.mkdtemp(dir=settings.scratch))
    examples, held_out = shape.steps * config.train.batch_size, config.data.validation_fraction
    data = stand_in(shape.config, examples, settings)
    config, epochs = load_config(shape.config, data), {"train.epochs": 2 * settings.rounds + 5}
    epoch = in_thread(launched, shape.config, data | epochs, folder / "run")
    trainer = make_trainer(config)

    def checkpoint() -> Form:
        store, steps = Checkpoints(folder / "checkpoints"), itertools.count(1)
        return Form(lambda: store.save(trainer.state, trainer.chosen, Progress(next(steps))))

    def validation() -> Form:
        split = trainer.dataset.train.batch(slice(round(examples * held_out / (1 - held_out))))
        trainer.predict(trainer.state.variables, split)  # Compiles it.
        return Form(lambda: trainer.predict(trainer.state.variables, split))

    steps = in_thread(bare_steps, trainer, shape.steps)
    return {"validation": validation, "checkpoint": checkpoint, "epoch": epoch, "bare steps": steps}
