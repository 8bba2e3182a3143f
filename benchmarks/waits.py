"""Times what a user waits for, at the usual size and at ten times it.

python -m benchmarks.waits [--sizes=1,10] [--data_root=DIR]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import app, flags
from PIL import Image

import sacnn
from benchmarks.steps import bare_steps, make_trainer
from sacnn.config import bundled, load_config
from sacnn.data import load_dataset
from sacnn.train.allocator import keep_freed_memory
from sacnn.train.trainer import Trainer

SIZES = flags.DEFINE_list("sizes", ["1", "10"], "Whole multiples of the usual size.")
DATA_ROOT = flags.DEFINE_string("data_root", "", "Published data sets to read too, a folder each.")

LAUNCH = [sys.executable, str(Path(__file__).parents[1] / "launch.py")]
EXPERIMENT = """from sacnn.study import Panel, make_experiment
def get_config(presets=""):
    trial = {"model.conv": "classic", "train.epochs": 1, "data.train_examples": 64}
    return make_experiment("Waits", {"config": "digits", **trial}, [Panel("", {"": {}})], presets)
"""

Waits = Iterator[tuple[str, float]]
"""What was waited for, with its usual size, and the seconds."""


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    jax.block_until_ready(function(*arguments))
    return time.perf_counter() - start


def command(*words: str, until: bytes = b"") -> float:
    """The seconds to its end, or to the first time that it writes `until` to standard error."""
    start, errors = time.perf_counter(), b""
    with subprocess.Popen(words, 0, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        while not (until and until in errors) and (more := process.stderr.read(4096)):
            errors += more
        waited = time.perf_counter() - start
        errors += process.stderr.read()
    if process.returncode:
        sys.exit(errors.decode())
    return waited


def imports() -> Waits:
    yield "`--help`", command(*LAUNCH, "--help")
    for code in ("import sacnn", "from sacnn import SAConv", "import flax.linen"):
        yield f"`{code}`", command(sys.executable, "-c", code)


def a_run(folder: Path, size: int) -> Waits:
    """The network of `digits`, on noise of its shape."""
    images = np.random.default_rng(0).integers(0, 256, (10_000 * size, 8, 8), np.uint8)
    examples = 1797 * size
    np.savez(data := folder / "x.npz", x_train=images[:examples], y_train=np.arange(examples) % 10)
    settings = {"data.path": data, "train.epochs": 1}
    train = [*LAUNCH, "--config=digits", *(f"--config.{k}={v}" for k, v in settings.items())]
    for cache in ("cold", "warm"):
        workdir = f"--workdir={folder / cache}"
        yield f"To the first step, {cache}: 1,797 images", command(*train, workdir, until=b"step")
    yield "`--mode=eval`: 359 images", command(*LAUNCH, workdir, "--mode=eval")

    run = sacnn.load(folder / "warm")
    for count in (1, 10_000):
        np.save(file := folder / "input.npy", inputs := images[: count * size])
        predict = [*LAUNCH, workdir, "--mode=predict", "--input"]
        if count == 1:  # A lone input has a program of its own.
            command(*predict, str(file))
            yield "`predict`, the first call: 1", seconds(run.predict, inputs)
        yield f"`--mode=predict`: {count:,}", command(*predict, str(file))
        run.predict(inputs[:2])
        yield f"`predict`, a later call: {count:,}", seconds(run.predict, inputs)

    yield from an_epoch(make_trainer(load_config("digits", settings)))


def an_epoch(trainer: Trainer) -> Waits:
    bare: Any = bare_steps(trainer, trainer.steps).call
    seconds(bare)
    yield "An epoch's bare compiled steps: 40", seconds(bare)
    step = trainer.compile_step()
    seconds(list, trainer.take_steps(step, 2))
    yield "The same in the loop", seconds(list, trainer.take_steps(step, trainer.steps))
    validation = trainer.state.variables, trainer.dataset.validation
    trainer.predict(*validation)
    yield "Its validation: 144 images", seconds(trainer.predict, *validation)


def a_sweep(folder: Path, size: int) -> Waits:
    (file := folder / "experiment.py").write_text(EXPERIMENT)
    sweep = [*LAUNCH, f"--experiment={file}", "--workers=1"]
    command(*sweep, f"--workdir={folder / 'compiling'}", "--set=seeds=1")
    waited = command(*sweep, f"--workdir={folder / 'sweep'}", f"--set=seeds={3 * size}")
    yield "A sweep and its report, warm: 3 trials of two steps", waited


def reading(folder: Path, size: int) -> Waits:
    """From files to encoded splits and their graph."""
    random = np.random.default_rng(0)

    def read(spec: str, name: str, **settings: str) -> float:
        settings = {f"data.{k}": v for k, v in {"path": str(folder / name), **settings}.items()}
        return seconds(load_dataset, load_config(spec, settings).data, 0)

    def link(file: Path, names: list[str]) -> None:
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).hardlink_to(file)

    images = random.integers(0, 256, (60_000 * size, 28, 28), np.uint8)
    np.savez(folder / "images.npz", x_train=images, y_train=np.arange(len(images)) % 10)
    yield "Reading arrays: 60,000 of 28×28", read("mnist", "images.npz")

    Image.fromarray(images[0]).convert("RGB").resize((500, 375)).save(photo := folder / "a.jpg")
    link(photo, [f"photos/{n % 10}/{n}.jpg" for n in range(1000 * size)])
    yield "Reading photographs: 1,000 of 500×375", read("custom:images", "photos")

    texts = (" ".join(f"w{n}" for n in random.zipf(1.2, 150) % 50_000) for _ in range(5000 * size))
    rows = (f"{number % 8},{text}\n" for number, text in enumerate(texts))
    (folder / "text.csv").write_text("label,text\n" + "".join(rows))
    yield "Reading text: 5,000 of 150 words", read("custom:text", "text.csv")

    values, header = random.normal(size=(10_000 * size, 100)), ",".join(f"c{n}" for n in range(100))
    np.savetxt(folder / "table.csv", values, "%.4f", ",", header=header, comments="")
    yield "Reading a table: 10,000 rows of 100", read("custom:table", "table.csv", target="c0")
    yield "Reading it as a series", read("custom:series", "table.csv")

    joints = "".join(" ".join(f"{v:.7f}" for v in row) + "\n" for row in random.random((25, 12)))
    (clip := folder / "a.skeleton").write_text("100\n" + f"1\n7 0 0\n25\n{joints}" * 100)
    names = [
        f"S{n // 1200:03}C001P{n % 20 + 1:03}R001A{n // 20 % 60:03}" for n in range(2000 * size)
    ]
    link(clip, [f"ntu/{name}.skeleton" for name in names])
    yield "Reading NTU's format: 2,000 clips of 100 frames", read("ntu", "ntu")


def published(root: Path) -> Waits:
    for name in bundled("config"):
        if (folder := root / name).is_dir():
            first, *others = folder.iterdir()
            config = load_config(name, {"data.path": folder if others else first})
            yield f"Reading `{name}`", seconds(load_dataset, config.data, 0)


def graphs(folder: Path, size: int) -> Waits:
    random, vertices = np.random.default_rng(0), 100_000 * size
    points = random.normal(size=(5000 * size, 100))
    yield "20 nearest in 100 dimensions: 5,000", seconds(sacnn.nearest_neighbours, points, 20)
    start = time.perf_counter()
    edges = sacnn.nearest_neighbours(random.random((vertices, 3)), 8).tocoo()
    yield "8 nearest in 3 dimensions: 100,000", time.perf_counter() - start
    arguments = edges.row, edges.col, vertices, edges.data
    yield "`Graph.from_edges` of those", seconds(sacnn.Graph.from_edges, *arguments)
    yield "Four levels of Graclus", seconds(sacnn.coarsen, sacnn.Graph.from_edges(*arguments), 4)


def main(_: list[str]) -> None:
    keep_freed_memory()
    sacnn.nearest_neighbours(np.eye(2), 1)  # Imports scikit-learn, which is not being timed.
    os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The commands share this one's GPU.
    table: dict[str, list[float]] = {}

    def enter(waits: Waits) -> None:
        for name, waited in waits:
            table.setdefault(name, []).append(waited)
            print(f"{name}: {waited:.3g} s", file=sys.stderr)

    enter(imports())
    for size in SIZES.value:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            for group in (a_run, a_sweep, reading, graphs):
                enter(group(Path(scratch), int(size)))
    if DATA_ROOT.value:
        enter(published(Path(DATA_ROOT.value)))
    print(
        f"| Wait, and its usual size | Seconds at {' / '.join(SIZES.value)} times it |\n|---|---|"
    )
    for name, times in table.items():
        print(f"| {name} | {' / '.join(f'{waited:.3g}' for waited in times)} |")


if __name__ == "__main__":
    app.run(main)
