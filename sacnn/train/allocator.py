"""Sets up this process's memory for a run: the C allocator, and Python's collector."""

import atexit
import ctypes
import gc
import platform

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """Makes glibc reuse large blocks. It affects the whole process: call it before JAX starts.

    On a CPU, XLA allocates a step's scratch memory anew for every call. glibc maps each block
    over 32 MB afresh, and the page faults that follow can take longer than the step itself.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(_M_ARENA_MAX, 1)  # The other arenas cannot hold a block over 64 MB.


def collect_garbage_seldom() -> None:
    """Imports and tracing make many objects that stay. Searching them slows the start and exit."""
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
