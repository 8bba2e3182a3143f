"""Times one layer, forward and backward, beside `nn.Conv` and a gather-and-einsum form.

python -m benchmarks.layer [--rounds=15] [--keep_memory]
"""

import functools
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from absl import app, flags

import sacnn
from benchmarks.timing import Timing, assert_close, time_interleaved
from sacnn.graph import Window
from sacnn.ops.bases import chebyshev
from sacnn.train.allocator import keep_freed_memory

ROUNDS = flags.DEFINE_integer("rounds", 15, "Timed calls of each form.")
KEEP_MEMORY = flags.DEFINE_bool("keep_memory", False, "Set the C allocator as `launch.py` does.")


class Shape(NamedTuple):
    batch: int
    side: int
    channels: int
    kernel: int = 3


TUNED_ON = [Shape(32, 32, 16), Shape(32, 32, 32), Shape(32, 16, 64)]
NOT_TUNED_ON = [Shape(64, 28, 24), Shape(8, 96, 48), Shape(16, 24, 32, kernel=5)]


def gather_and_einsum(variables: Any, images: jax.Array, kernel: int) -> jax.Array:
    """Eq. 5 and 6 as one would first write them, with JAX's own backward pass."""
    params = variables["params"]
    x = images.reshape(len(images), -1, images.shape[-1])
    table = Window.centred(images.shape[1:-1], (kernel, kernel)).sources()
    neighbours = jnp.pad(x, ((0, 0), (0, 1), (0, 0)))[:, table]
    relations = jnp.tanh(jnp.einsum("bnmc,bnc->bnm", neighbours, x @ params["metric"].T))
    moments = jnp.einsum("kbnm,bnmc->bnkc", chebyshev(relations, kernel**2), neighbours)
    y = jnp.einsum("bnkc,kco->bno", moments, params["coefficients"]) + params["bias"]
    return y.reshape(images.shape)


def forward_and_backward(apply: Callable, variables: Any, x: jax.Array, dy: jax.Array) -> Any:
    y, pull_back = jax.vjp(apply, variables, x)
    return y, pull_back(dy)


def measure(shape: Shape) -> dict[str, Timing]:
    """Times every form on one shape, and checks that the three `learned` ones agree."""
    batch, side, channels, kernel = shape
    x, dy = jax.random.normal(jax.random.key(0), (2, batch, side, side, channels))
    layers: dict[str, nn.Module] = {"nn.Conv": nn.Conv(channels, (kernel, kernel))}
    for structure in ("fixed", "anchored", "learned"):
        layers[structure] = sacnn.SAConv(channels, (kernel, kernel), structure=structure)
    forms: dict[str, tuple[Callable, Any]] = {
        name: (layer.apply, layer.init(jax.random.key(1), x)) for name, layer in layers.items()
    }

    def as_graph(variables: Any, x: jax.Array) -> jax.Array:
        layer = sacnn.SAGraphConv(channels, kernel**2)
        y: Any = layer.apply(variables, x.reshape(batch, -1, channels), graph)
        return y.reshape(x.shape)

    graph = sacnn.Graph.grid((side, side), kernel)
    _, variables = forms["learned"]
    forms["learned, as a graph"] = as_graph, variables
    forms["einsum"] = functools.partial(gather_and_einsum, kernel=kernel), variables
    calls = {
        name: (functools.partial(forward_and_backward, apply), (variables, x, dy))
        for name, (apply, variables) in forms.items()
    }
    timings = time_interleaved(calls, ROUNDS.value)
    for name in ("learned", "learned, as a graph"):
        jax.tree.map(assert_close, timings[name].result, timings["einsum"].result)
    return timings


def main(_: list[str]) -> None:
    if KEEP_MEMORY.value:
        keep_freed_memory()
    print(f"jax {jax.__version__} on {jax.devices()[0].device_kind}")
    print("milliseconds (temporary MB, seconds to compile)\n")
    results: list[dict[str, Timing]] = []
    for shape in TUNED_ON + NOT_TUNED_ON:
        timings = measure(shape)
        if not results:
            print("| batch, grid, channels, kernel |", " | ".join(timings), "|")
            print("|---" * (len(timings) + 1) + "|")
        cells = (
            f"{t.milliseconds:.1f} ({t.megabytes:.0f}, {t.compile_seconds:.1f})"
            for t in timings.values()
        )
        label = "{0}, {1}×{1}, {2}, {3}×{3}".format(*shape)
        print(f"| {label} |", " | ".join(cells), "|", flush=True)
        results.append(timings)

    def ratio(top: str, bottom: str, field: str) -> float:
        ratios = (getattr(r[top], field) / getattr(r[bottom], field) for r in results)
        return statistics.geometric_mean(ratios)

    print("\nGeometric means")
    print(f"einsum / learned, time: {ratio('einsum', 'learned', 'milliseconds'):.2f}")
    print(f"learned / einsum, memory: {ratio('learned', 'einsum', 'megabytes'):.2f}")
    for name in ("fixed", "anchored", "learned"):
        print(f"{name} / nn.Conv, time: {ratio(name, 'nn.Conv', 'milliseconds'):.2f}")


if __name__ == "__main__":
    app.run(main)
