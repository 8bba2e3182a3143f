"""The initialisations that `model.init` can name."""

from typing import Any

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from sacnn.errors import choose


def initialisers(config: ConfigDict, *names: str) -> dict[str, Any]:
    """The named initialiser options of a layer; none where its own defaults are wanted."""

    def uniform(key: jax.Array, shape: tuple[int, ...], dtype: Any = jnp.float32) -> jax.Array:
        return jax.random.uniform(key, shape, dtype, -config.init_range, config.init_range)

    return choose("model.init", config.init, {"scaled": {}, "paper": dict.fromkeys(names, uniform)})
