"""A structure rule and a basis of your own, tried on the digits. Copy this file anywhere.

python launch.py --config=examples/own_rule.py --workdir=runs/own
python launch.py --config=examples/own_rule.py --workdir=runs/own --mode=eval
"""

import jax
import jax.numpy as jnp
from ml_collections import ConfigDict

from sacnn import register
from sacnn.config import load_config


@register.structure("shrunk")
def shrunk(scores: jax.Array, anchors: jax.Array, slots: jax.Array, channels: int) -> jax.Array:
    """The more alike an edge's ends, the nearer to 0 its anchor is drawn."""
    return anchors * jax.nn.sigmoid(3 - scores / channels**0.5)


@register.basis("cosine")
def cosine(r: jax.Array, order: int) -> jax.Array:
    """[edges] -> [order, edges]."""
    return jnp.cos(jnp.pi / 2 * jnp.arange(order)[:, None] * (r[None] + 1))


def get_config(presets: str = "") -> ConfigDict:
    settings = {"model.structure": "shrunk", "model.basis": "cosine", "model.spacing": "uniform"}
    return load_config(f"digits:{presets}", settings)
