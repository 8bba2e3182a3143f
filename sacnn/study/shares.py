"""Divides this machine between workers: an accelerator each, or else some of its cores."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

from sacnn.errors import InputError
from sacnn.train.machine import usable_cores

# Twice what a step of ResNet-110 takes on a CPU.
_BYTES_A_WORKER = 6 * 2**30
# A TPU chip of v2 or v3 is two devices at one place, which a process takes together.
_ASK = """import jax, json
devices = jax.local_devices()
chips = {str(getattr(device, "coords", device.id)) for device in devices}
print(json.dumps([devices[0].platform, len(chips)]))"""


class Share(NamedTuple):
    """The environment that shows a worker only its own device, and its cores."""

    environment: dict[str, str]
    cores: list[int]


def find_devices() -> tuple[str, int]:
    """The platform and its number of chips. Another process asks, so that this one holds none."""
    answer = subprocess.run([sys.executable, "-c", _ASK], capture_output=True, text=True)
    if answer.returncode:
        raise InputError(f"JAX cannot start: {answer.stderr.strip().rpartition(os.linesep)[2]}")
    return tuple(json.loads(answer.stdout.splitlines()[-1]))


def divide(platform: str, chips: int, workers: int | None, trials: int) -> list[Share]:
    """`workers` shares; or by default as many as the devices, cores and memory allow.

    Each has as many cores, since their number changes the rounding, and any may resume a trial.
    """
    cores = usable_cores()
    if platform == "cpu":
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        chips = max(min(len(cores), round(memory / _BYTES_A_WORKER)), 1)
    elif workers and workers > chips:
        raise InputError(f"--workers={workers} is more than this machine's {chips} {platform}s.")
    count = min(workers or chips, trials)
    each = len(cores) // count
    parts = [cores[index * each : (index + 1) * each] or cores for index in range(count)]
    return [Share(_environment(platform, index), part) for index, part in enumerate(parts)]


def _environment(platform: str, index: int) -> dict[str, str]:
    if platform == "tpu":
        bounds = dict.fromkeys(("TPU_CHIPS_PER_PROCESS_BOUNDS", "TPU_PROCESS_BOUNDS"), "1,1,1")
        return {"TPU_VISIBLE_CHIPS": str(index), "ALLOW_MULTIPLE_LIBTPU_LOAD": "true", **bounds}
    if platform == "gpu":
        # Slurm, or the user, may have allowed only some.
        allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
        return {"CUDA_VISIBLE_DEVICES": allowed.split(",")[index] if allowed else str(index)}
    return {"JAX_NUM_CPU_DEVICES": "1"}
