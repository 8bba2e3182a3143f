"""The type for values that must not be rounded as the signals are."""

from typing import Any

import jax
import jax.numpy as jnp


def wide(dtype: Any) -> Any:
    """float32 or wider. In bfloat16, 256 + 1 is 256, and a 7×7 kernel's outer anchors are ±1."""
    return jax.dtypes.canonicalize_dtype(jnp.promote_types(dtype, jnp.float32))
