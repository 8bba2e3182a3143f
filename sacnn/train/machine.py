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
    return _listed("model name")


def processor_features() -> str:
    """Equal on two machines only if each can run what is compiled for the other."""
    return f"{processor_name()}: {_listed('flags|Features')}"


def _listed(field: str) -> str:
    listing = Path("/proc/cpuinfo")
    found = listing.exists() and re.search(rf"(?:{field})\s*: (.+)", listing.read_text())
    return found[1] if found else platform.machine()
