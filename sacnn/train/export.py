"""A trained network as a `jax.export` artifact, which runs without sacnn."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from sacnn.data.scaling import unit
from sacnn.errors import InputError
from sacnn.output import check_output, write_output
from sacnn.train.run import Run

PLATFORMS = ("cpu", "cuda", "rocm", "tpu")
_CHUNK = 32
# A flatbuffer's first offset, MLIR's mark soon after it, and our function's name.
_SIGNATURE = rb".\0\0\0.{,4096}ML\xefR.*sacnn_network"


def write_export(run: Run, path: Path) -> str:
    """Writes the artifact, and beside it what its inputs and outputs mean. Returns a summary."""
    check_output(path, _SIGNATURE, "an earlier export")
    legend = path.with_name(f"{path.name}.json")
    check_output(legend, rb'\{"sacnn_export"', "the description of an earlier export")
    exported = export(run)
    write_output(path, bytes(exported.serialize()))
    write_output(legend, json.dumps({"sacnn_export": 1, **run.info.to_json()}).encode() + b"\n")
    return f"Wrote {path}, from {exported.in_avals[0]} to {exported.out_avals[0]}, and {legend}"


def export(run: Run) -> jax.export.Exported:
    """Encoded inputs [batch, *run.info.shape] -> probabilities, or numbers in the user's units.

    The weights, the graphs and the standardisation are constants within it.
    """
    info, targets = run.info, run.info.targets
    if info.encoder.own_graphs:
        raise InputError(
            "A network with a graph for each example cannot be exported, since only sacnn can "
            "build and coarsen those graphs. Use sacnn.load."
        )

    def predict(inputs: jax.Array) -> jax.Array:
        outputs: Any = run.model.apply(run.variables, info.standardise(inputs), run.pyramid)
        if targets.mean is None:
            return jax.nn.softmax(outputs)
        mean, deviation = (
            jnp.array([v], jnp.float32) for v in (targets.mean, unit(targets.deviation))
        )
        predicted = jnp.broadcast_to(info.encoder.predicted, outputs.shape)
        return jnp.where(predicted, outputs * deviation + mean, jnp.nan)

    def sacnn_network(inputs: jax.Array) -> jax.Array:
        return _in_chunks(predict, inputs, targets.shape)

    inputs = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), *info.shape), jnp.float32)
    return jax.export.export(jax.jit(sacnn_network), platforms=PLATFORMS)(inputs)


def _in_chunks(predict: Callable, inputs: jax.Array, shape: list[int]) -> jax.Array:
    """Whole chunks, and then the rest singly, since a layer needs a number to choose its tiles by.

    Memory then does not grow with the batch, and a lone example is not padded.
    """
    examples = inputs.shape[0]

    def fill(outputs: jax.Array, start: int, size: int) -> jax.Array:
        def chunk(number: jax.Array, outputs: jax.Array) -> jax.Array:
            rows = start + number * size + jnp.arange(size)
            return outputs.at[rows].set(predict(inputs[rows]))

        return lax.fori_loop(0, jnp.asarray((examples - start) // size), chunk, outputs)

    outputs = fill(jnp.zeros((examples, *shape), jnp.float32), 0, _CHUNK)
    return fill(outputs, examples - examples % _CHUNK, 1)
