"""Times reading, graph building and an epoch of a config, on its data and on copies of it.

python -m benchmarks.pipeline --config=reuters --path=PATH [--copies=1,10]
"""

import contextlib
import io
import resource
import struct
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np
from absl import app, flags

import sacnn
from sacnn.config import load_config
from sacnn.data import dataset as datasets
from sacnn.data.catalogue import read_source
from sacnn.data.formats.files import walk
from sacnn.data.formats.tables import is_table
from sacnn.data.graphs import make_pyramid, shared_graph
from sacnn.models import make_model
from sacnn.train.allocator import keep_freed_memory
from sacnn.train.sizing import settle
from sacnn.train.trainer import Trainer

CONFIG = flags.DEFINE_string("config", None, "The config to time.", required=True)
PATH = flags.DEFINE_string("path", None, "Its data.", required=True)
COPIES = flags.DEFINE_list("copies", ["1", "10"], "How many times to repeat the examples.")
STEPS = flags.DEFINE_integer("steps", 20, "Timed steps, from which an epoch is scaled up.")


def multiply(path: Path, folder: Path, copies: int) -> None:
    """Unpacks the data into `folder`, in its own formats, with every example repeated."""
    for entry in (entry.held() for entry in walk(path)):
        content, file = entry.read(), folder / entry.name
        file.parent.mkdir(parents=True, exist_ok=True)
        if entry.suffix == ".npz":
            (flows,) = np.load(io.BytesIO(content)).values()
            np.savez_compressed(file, np.tile(flows, (copies, 1)))
        elif "ubyte" in file.name:
            start, count = 4 + 4 * content[3], struct.unpack(">I", content[4:8])[0]
            header = content[:4] + struct.pack(">I", count * copies) + content[8:start]
            file.write_bytes(header + content[start:] * copies)
        elif is_table(entry):
            header, rows = content.split(b"\n", 1)
            is_graph = "adj" in file.name
            file.write_bytes(content if is_graph else header + b"\n" + rows * copies)
            if header.startswith(b"MOLECULE"):  # IDs must stay distinct.
                renamed = (rows.replace(b"M_", b"M%d_" % copy) for copy in range(copies))
                file.write_bytes(header + b"\n" + b"".join(renamed))
        else:
            file.write_bytes(content)
            for copy in range(1, copies):
                file.with_stem(f"{file.stem}_{copy}").hardlink_to(file)


@contextlib.contextmanager
def timed(seconds: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = time.perf_counter() - start


def time_config(scratch: Path) -> str:
    config, seconds = load_config(CONFIG.value, {"data.path": scratch / "data"}), dict[str, float]()
    with timed(seconds, "read"):
        source = read_source(config.data, config.seed)
    with timed(seconds, "encode"):
        dataset = datasets.make_dataset(source, config.data, config.seed)
    config = settle(config, dataset)
    with timed(seconds, "graph"):
        shared_graph(source, dataset.info.encoder, dataset.train, config.data)
    seconds["encode"] -= seconds["graph"]  # `make_dataset` has built the graph too.
    model = make_model(config.model, dataset.info.problem(config.data))
    with timed(seconds, "coarsen"):
        pyramid = make_pyramid(dataset.graph, model)

    trainer = Trainer(config, dataset, pyramid)
    trainer.start()
    step = trainer.compile_step()
    jax.block_until_ready(list(trainer.take_steps(step, 2)))
    with timed(seconds, "epoch"):
        list(trainer.take_steps(step, STEPS.value))
    seconds["epoch"] *= trainer.batches.steps_per_epoch / STEPS.value
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    times = ", ".join(f"{name} {value:.1f}" for name, value in seconds.items())
    return f"{dataset.train.size:,} examples: {times} s; {gigabytes:.1f} GB so far"


def main(_: list[str]) -> None:
    keep_freed_memory()
    sacnn.nearest_neighbours(np.eye(2), 1)  # Imports scikit-learn, which is not being timed.
    for copies in map(int, COPIES.value):
        with tempfile.TemporaryDirectory() as scratch:
            multiply(Path(PATH.value), Path(scratch, "data"), copies)
            print(f"{CONFIG.value} ×{copies}, {time_config(Path(scratch))}", flush=True)


if __name__ == "__main__":
    app.run(main)
