"""What this machine's processor is, and how much of it this process may use."""

import os
import platform
import re
from pathlib import Path


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return [*range(os.cpu_count() or 1)]


def processor_name() -> str:
    listing = Path("/proc/cpuinfo")
    name = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return name[1] if name else platform.machine()
