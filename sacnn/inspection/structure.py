"""Each structure-aware layer's filter functions f(r), and the spread of its relations r."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict

from sacnn import pages
from sacnn.data import Split
from sacnn.inspection import drawings
from sacnn.inspection.panels import panels
from sacnn.layers.structure_aware import Relations
from sacnn.ops.bases import BASES
from sacnn.pages.figures import render
from sacnn.train.run import Run

_EXAMPLES = 16
_FILTERS = 6
_MAX_LAYERS = 24


def section(run: Run, raw: Split, examples: Split) -> Iterator[str]:
    sample = np.linspace(0, examples.size - 1, min(examples.size, _EXAMPLES)).round().astype(int)
    batch = examples.batch(sample)
    layers = trace_relations(run, batch)
    if not layers:
        yield "<h2>Structure</h2>\n<p>This network has no structure-aware layer.</p>"
        return
    names = [*layers]
    if len(names) > _MAX_LAYERS:
        yield f"<p>Below are {_MAX_LAYERS} of the {len(names)} layers, evenly spaced.</p>"
        names = [names[round(n)] for n in np.linspace(0, len(names) - 1, _MAX_LAYERS)]
    layers = {name: layers[name] for name in names}
    yield from _filter_functions(run, layers)
    yield from _spreads(layers, len(sample))
    yield from drawings.section(run, layers, batch, str(raw.ids[0]))


def trace_relations(run: Run, batch: Split) -> dict[str, Relations]:
    """Each layer's, by its name, from the input to the output. Every field is [examples, edges]."""

    @jax.jit
    def trace(variables: Any, inputs: jax.Array, pyramid: Any) -> Any:
        inputs = run.info.standardise(inputs)
        return run.model.apply(variables, inputs, pyramid, mutable="intermediates")[1]

    sown = jax.device_get(trace(run.variables, batch.inputs, batch.graphs or run.pyramid))
    found = {
        "/".join(path[1:-1]): Relations(*np.broadcast_arrays(*values[0]))
        for path, values in flatten_dict(sown).items()
        if path[-1] == "relations"
    }
    in_order = sorted(found, key=lambda name: [*map(int, re.findall(r"\d+", name))])
    return {name: found[name] for name in in_order}


def filter_functions(run: Run, layer: str, relations: np.ndarray) -> np.ndarray:
    """[relations, filters]: f(r) = Σ_k h_k(r) V_k for the pairs of channels with the largest V."""
    coefficients = flatten_dict(run.variables["params"], sep="/")[f"{layer}/coefficients"]
    pairs = np.reshape(np.asarray(coefficients, np.float32), (len(coefficients), -1))
    largest = np.argsort(-np.linalg.norm(pairs, axis=0), kind="stable")[:_FILTERS]
    basis = BASES[run.config.model.basis](jnp.asarray(relations), len(pairs))
    return np.asarray(basis).T @ pairs[:, largest]


def _filter_functions(run: Run, layers: Mapping[str, Relations]) -> Iterator[str]:
    relations = np.cos(np.linspace(0, np.pi, 600))  # Closer at the ends, as the wiggles are.
    figure, grid = panels([*layers])
    for axes, name in zip(grid, layers, strict=True):
        axes.plot(relations, filter_functions(run, name, relations), linewidth=1)
        axes.set(xlabel="r", ylabel="f(r)")
    yield "<h2>Filter functions</h2>"
    yield (
        "<p>The weight f(r) that a neighbour gets at relation r, for each layer's "
        f"{_FILTERS} strongest pairs of an input and an output channel.</p>"
    )
    yield pages.picture(render(figure), "Each layer's filter functions")


def _spreads(layers: Mapping[str, Relations], examples: int) -> Iterator[str]:
    figure, grid = panels([*layers], height=2)
    for axes, relations in zip(grid, layers.values(), strict=True):
        values = relations.values[relations.senders >= 0]
        shares = np.full(len(values), 1 / len(values))
        axes.hist(values.clip(-1, 1), 101, range=(-1, 1), weights=shares)
        axes.set(xlabel="r", ylabel="share of edges")
    yield "<h2>The spread of r</h2>"
    yield (
        f"<p>Over every edge of {examples} examples. Narrow spikes are edges that stay at their "
        "anchors, or at ±1 a saturated tanh.</p>"
    )
    yield pages.picture(render(figure), "A histogram of each layer's relations")
