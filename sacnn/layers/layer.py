"""The options that every convolution takes."""

import dataclasses
import math
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype, Initializer, PrecisionLike
from jax.typing import ArrayLike

from sacnn.errors import InputError
from sacnn.graph.checks import check_count, real_array
from sacnn.ops.dense import dense, dense_each
from sacnn.ops.devices import broadcast_like
from sacnn.ops.dtypes import wide

MAX_ORDER = 512
MAX_WEIGHTS = 2**32


class Layer(nn.Module):
    """A convolution's width, bias and types.

    Attributes:
      features: output channels.
      use_bias, dtype, param_dtype, precision, bias_init: as in `nn.Conv`.
      kernel_init: for the weights that mix channels. The default is scaled to their fan-in.
    """

    features: int
    _: dataclasses.KW_ONLY
    use_bias: bool = True
    dtype: Dtype | None = None
    param_dtype: Dtype = jnp.float32
    precision: PrecisionLike = None
    kernel_init: Initializer | None = None
    bias_init: Initializer = nn.initializers.zeros_init()

    @nn.nowrap
    def _promote(self, x: ArrayLike) -> jax.Array:
        """x in the type of the computation, which is chosen as `nn.Conv` chooses it."""
        check_count("features", self.features, MAX_WEIGHTS)
        for name in ("dtype", "param_dtype"):
            if (dtype := getattr(self, name)) and not jnp.issubdtype(dtype, jnp.floating):
                raise InputError(f"{name} must be a floating type; got {jnp.dtype(dtype)}.")
        x = as_signal(x)
        return jnp.asarray(x, self.dtype or jnp.result_type(x, self.param_dtype))

    @nn.nowrap
    def _param(self, name: str, init: Initializer, *shape: int) -> jax.Array:
        """A parameter in float32 or wider, in which its gradient then adds up."""
        if math.prod(map(int, shape)) > MAX_WEIGHTS:
            raise InputError(
                f"{type(self).__name__}'s {name} would have the shape {shape}, and the limit is "
                f"{MAX_WEIGHTS:,} values."
            )
        values = self.param(name, init, shape, self.param_dtype)
        return values.astype(wide(values.dtype))

    @nn.nowrap
    def _weights(self, name: str, *shape: int, fan_in: Any) -> jax.Array:
        """Weights that mix channels, of which `fan_in` reach one output."""

        def scaled(key: jax.Array, shape: tuple[int, ...], dtype: Dtype) -> jax.Array:
            return (jax.random.normal(key, shape) * fan_in**-0.5).astype(dtype)

        return self._param(name, self.kernel_init or scaled, *shape)

    @nn.nowrap
    def _bias(self) -> jax.Array | None:
        return self._param("bias", self.bias_init, self.features) if self.use_bias else None

    @nn.nowrap
    def _dot(self, x: jax.Array, weights: jax.Array) -> jax.Array:
        """x times a matrix, or times a matrix for each entry of its first axis."""
        return (dense if weights.ndim == 2 else dense_each)(x, weights, self.precision)


def check_order(name: str, order: Any) -> int:
    """For an option that counts a layer's weight matrices."""
    return check_count(name, order, MAX_ORDER)


def as_array(name: str, values: Any) -> Any:
    """A JAX or NumPy array. Other values, such as nested lists, become the latter."""
    return values if isinstance(values, jax.Array) else real_array(name, values)


def as_signal(x: Any) -> Any:
    """A layer's input [..., channels]."""
    x = as_array("x", x)
    if jnp.iscomplexobj(x):
        raise InputError(f"x must be real numbers; got {x.dtype}.")
    if 0 in x.shape[-1:]:
        raise InputError(f"x must have at least one channel; got shape {x.shape}.")
    return x


def add_bias(y: jax.Array, bias: jax.Array | None) -> jax.Array:
    """Adds in the bias's wide type, in which its gradient is then summed."""
    return y if bias is None else (y + broadcast_like(bias, y)).astype(y.dtype)
