"""The options that every convolution takes."""

import dataclasses
import numbers
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.typing import Dtype, Initializer, PrecisionLike

from sacnn.errors import InputError
from sacnn.ops.dense import dense, dense_each
from sacnn.ops.devices import broadcast_like
from sacnn.ops.structures import wide

MAX_ORDER = 512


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
    def _promote(self, x: jax.Array) -> jax.Array:
        """x in the type of the computation, which is chosen as `nn.Conv` chooses it."""
        if self.features < 1:
            raise InputError(f"features must be at least 1; got {self.features}.")
        return jnp.asarray(x, self.dtype or jnp.result_type(x, self.param_dtype))

    @nn.nowrap
    def _param(self, name: str, init: Initializer, *shape: int) -> jax.Array:
        """A parameter in float32 or wider, in which its gradient then adds up."""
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


def check_count(name: str, count: Any, most: int = MAX_ORDER) -> None:
    if not isinstance(count, numbers.Integral) or not 1 <= int(count) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most}; got {count}.")


def add_bias(y: jax.Array, bias: jax.Array | None) -> jax.Array:
    """Adds in the bias's wide type, in which its gradient is then summed."""
    return y if bias is None else (y + broadcast_like(bias, y)).astype(y.dtype)
