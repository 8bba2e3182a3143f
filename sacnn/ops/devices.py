"""Keeps each device's examples on that device.

XLA cannot partition a loop over tiles of the batch, or a gather from examples × vertices, and
would copy the whole batch to every device.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec
from jax.tree_util import Partial

_BATCH_AXIS_NAMES = ("batch", "data")


def per_device(function: Partial, x: jax.Array, *others: Any) -> jax.Array:
    """`function(x, *others)`, which each device works out for its own share of the examples.

    Args:
      function: gives [examples, ...], and treats each example on its own. The arrays bound to
        it go to every device. It must not close over any others, whose types would name the
        mesh as it is outside, or declare a Flax variable.
      x: [examples, ...]. Its type says which mesh it is on.
      others: pytrees of arrays [examples, ...].
    """
    mesh = _mesh(x)
    axes = _batch_axes(x, mesh)
    devices = math.prod(mesh.shape[axis] for axis in axes)
    if devices == 1 or len(x) % devices:
        return function(x, *others)
    shared, divided = PartitionSpec(), PartitionSpec(axes)

    @jax.jit  # Without it, an eager call would compile each operation separately.
    def on_shares(function: Partial, batch: tuple) -> jax.Array:
        if set(axes) <= set(mesh.explicit_axes):
            batch = jax.sharding.reshard(batch, NamedSharding(mesh, divided))
        return jax.shard_map(
            lambda function, batch: function(*batch),
            mesh=mesh,
            in_specs=(shared, divided),
            out_specs=divided,
            # Other Auto axes are left to XLA. Explicit ones would ask each gather for a layout.
            axis_names={*axes, *mesh.explicit_axes},
            check_vma=False,
        )(jax.tree.map(whole, function), batch)

    return on_shares(function, (x, *others))


def whole(x: jax.Array) -> jax.Array:
    """x on every device, for work that spans the batch. XLA sees to that along Auto axes."""
    sharding = jax.typeof(x).sharding
    if not any(sharding.spec):
        return x
    return jax.sharding.reshard(x, NamedSharding(sharding.mesh, PartitionSpec()))


def broadcast_like(values: jax.Array, x: jax.Array) -> jax.Array:
    """`values` in x's shape, and divided as x is, so that each device sums its own gradient."""
    sharding = jax.typeof(x).sharding
    return jnp.broadcast_to(values, x.shape, out_sharding=sharding if any(sharding.spec) else None)


def _mesh(x: jax.Array) -> AbstractMesh:
    """The mesh of `jax.set_mesh` or of an enclosing `shard_map`, or else the one x came from."""
    ambient = jax.sharding.get_abstract_mesh()
    return jax.typeof(x).sharding.mesh if ambient.empty else ambient


def _batch_axes(x: jax.Array, mesh: AbstractMesh) -> tuple[str, ...]:
    """The mesh axes that divide x's examples. A type names only those that are Explicit."""
    if named := next(iter(jax.typeof(x).sharding.spec), None):
        return named if isinstance(named, tuple) else (named,)
    if len(mesh.axis_names) == 1:
        return mesh.auto_axes
    return tuple(axis for axis in mesh.auto_axes if axis in _BATCH_AXIS_NAMES)
