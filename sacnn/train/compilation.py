"""Keeps compiled programs on disk, for other trials and later launches."""

import os
import warnings
from pathlib import Path

import jax

from sacnn.data.download import cache_folder
from sacnn.data.examples import digest
from sacnn.train.machine import processor_features

MAX_BYTES = 2**31


def keep_compiled_programs() -> None:
    """It affects the whole process. A cache that the user has set up or turned off is left so.

    The programs are native code, so they stay in the user's own cache and out of run folders,
    which people pass on. Machines may share a home, so each kind of processor has its own folder.
    """
    settings = jax.config.values
    is_chosen = settings["jax_compilation_cache_dir"] is not None
    if is_chosen or not settings["jax_enable_compilation_cache"]:
        return
    try:
        folder = cache_folder() / "compiled" / digest(processor_features())[:8]
        folder.mkdir(parents=True, exist_ok=True)
        _remove_unfinished(folder)
    except OSError, RuntimeError:  # The latter if the user has no home.
        return
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        # With a full disk or a damaged entry JAX compiles, as it would have without a cache.
        warnings.filterwarnings("ignore", r"Error \w+ persistent compilation cache entry")


def _remove_unfinished(folder: Path) -> None:
    """JAX writes an entry's time last. One entry without it would stop every later write."""
    for program in folder.glob("*-cache"):
        if not program.with_name(program.name.removesuffix("cache") + "atime").exists():
            program.unlink(missing_ok=True)
