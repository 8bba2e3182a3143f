"""With constant relations, tap p of a structure-aware filter is just W_p = Σ_k h_k(a_p) V_k.

Letters in shapes: k basis functions, p taps, c input channels, o output channels.
"""

import jax
import jax.numpy as jnp
import numpy as np

from sacnn.errors import InputError

# Rounding errors in the coefficients grow by up to this factor on their way to the taps.
_MAX_CONDITION = 300


def fold(basis: jax.Array, coefficients: jax.Array) -> jax.Array:
    """The basis at the anchors [k, p] and V [k, c, o] -> W [p, c, o]."""
    return jnp.einsum("kp,kco->pco", basis, coefficients, precision="highest")


def unfold(basis: jax.Array, kernel: jax.Array) -> jax.Array:
    """The smallest V [k, c, o] that folds into W [p, c, o]. The basis must be a constant."""
    values, (order, taps) = np.asarray(basis, np.float64), basis.shape
    if order < taps:
        raise InputError(f"A kernel of {taps} taps needs an order of {taps} or more; got {order}.")
    if np.linalg.cond(values) > _MAX_CONDITION:
        raise InputError(
            f"This basis and spacing cannot hold a kernel of {taps} taps accurately. "
            "Use chebyshev for both."
        )
    return fold(jnp.asarray(np.linalg.pinv(values), basis.dtype), kernel)
