"""Upgrades a trained ordinary convolution to a structure-aware one."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from sacnn.errors import InputError
from sacnn.layers.classic_conv import ClassicConv
from sacnn.layers.layer import MAX_ORDER
from sacnn.layers.sa_conv import SAConv

_SAME_OPTIONS = (
    "features",
    "kernel_size",
    "strides",
    "padding",
    "kernel_dilation",
    "use_bias",
    "dtype",
    "param_dtype",
    "precision",
)


def from_conv(conv: nn.Conv | ClassicConv, variables: Any) -> tuple[SAConv, dict[str, Any]]:
    """An anchored `SAConv` and its variables, which give the same output as `conv` and its own.

    The metric is zero, so every edge starts at its anchor, and training can move it from there.
    Groups and a mask become zeros in a full kernel, which training is then free to fill.

    Args:
      variables: as for `conv.apply`: {"params": {"kernel": ..., "bias": ...}}.
    """
    if not isinstance(conv, nn.Conv | ClassicConv):
        raise InputError(f"from_conv takes an nn.Conv; got {type(conv).__name__}.")
    if type(conv).__call__ not in (nn.Conv.__call__, ClassicConv.__call__):
        raise InputError(f"{type(conv).__name__} has its own __call__, which SAConv cannot copy.")
    if np.any(np.not_equal(getattr(conv, "input_dilation", None) or 1, 1)):
        raise InputError("SAConv has no input_dilation, so it cannot stand for this convolution.")
    params = (
        dict(nn.meta.unbox(variables).get("params", {})) if isinstance(variables, Mapping) else {}
    )
    taps = np.atleast_1d(conv.kernel_size).tolist()
    shape = np.shape(params.get("kernel", 0))
    if [*shape[:-2], *shape[-1:]] != [*taps, conv.features] or conv.use_bias > ("bias" in params):
        raise InputError(
            "from_conv needs the variables that `conv.apply` takes: under 'params', any bias, and "
            f"a kernel of shape [{', '.join(map(str, taps))}, inputs, {conv.features}]."
        )
    kernel = jnp.asarray(params.pop("kernel"))
    if jnp.iscomplexobj(kernel) or np.prod(taps) > MAX_ORDER:
        raise InputError(f"from_conv takes a real kernel of at most {MAX_ORDER} taps.")
    if (mask := getattr(conv, "mask", None)) is not None:
        kernel *= mask
    kernel = _ungrouped(kernel, getattr(conv, "feature_group_count", 1))

    options = {name: getattr(conv, name) for name in _SAME_OPTIONS}
    layer = SAConv(**options, structure="anchored")
    return layer, {"params": params | layer.parameters_for(kernel)}


def _ungrouped(kernel: jax.Array, groups: int) -> jax.Array:
    """[..., in / groups, out] -> [..., in, out], with zeros between different groups."""
    inputs, outputs = (np.arange(size) for size in (groups * kernel.shape[-2], kernel.shape[-1]))
    same_group = inputs[:, None] * groups // len(inputs) == outputs * groups // len(outputs)
    return jnp.where(same_group, jnp.tile(kernel, (groups, 1)), 0)
