"""Keeps compiled programs on disk, for other trials and later launches."""

import jax

from sacnn.data.download import cache_folder

MAX_BYTES = 2**31


def keep_compiled_programs() -> None:
    """It affects the whole process. A cache that the user has set up is left as it is.

    The programs are native code, so they stay in the user's own cache and out of run folders,
    which people pass on.
    """
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
