"""The layers' mathematics, as pure JAX functions."""
