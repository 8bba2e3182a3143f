"""A batch that is divided among devices stays divided, and gives what one device gives."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.layers.sharded import LAYERS, collectives

UNDIVIDED = ["indivisible", "one_example"]
DIVIDED = [
    *(name for name in LAYERS if name not in UNDIVIDED),
    "sa_conv:explicit",
    "sa_conv:two_auto",
    "sa_conv:two_explicit",
    "sa_conv_fixed:auto:ambient",
    "monet_stack:explicit:ambient",
    "graphnet:explicit",
    "poses:explicit",
]
VALUES_ONLY = [*UNDIVIDED, "init:auto", "init:explicit", "manual"]
CONTROL = "sa_conv:auto:off"
TOLERANCE = 1e-4


@pytest.fixture(scope="module")
def report():
    """The function from a case to what `sharded.py` says of it."""
    settings = {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "8",
        "XLA_FLAGS": "--xla_backend_optimization_level=0",  # Most of the time goes on compiling.
    }
    process = subprocess.run(
        [sys.executable, "-m", "tests.layers.sharded", *DIVIDED, *VALUES_ONLY, CONTROL],
        cwd=Path(__file__).parents[2],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    reports = {line["case"]: line for line in map(json.loads, process.stdout.splitlines())}

    def look_up(case):
        assert "failure" not in reports[case], reports[case]["failure"]
        return reports[case]

    return look_up


@pytest.mark.parametrize("case", DIVIDED)
def test_devices_exchange_only_sums_and_none_in_a_loop(report, case):
    assert report(case)["collectives"] == ["all-reduce"]
    assert report(case)["in_loops"] == []


@pytest.mark.parametrize("case", DIVIDED + VALUES_ONLY)
def test_the_values_are_those_of_one_device(report, case):
    assert report(case)["error"] < TOLERANCE


def test_left_to_xla_the_batch_is_gathered(report):
    assert "all-gather" in report(CONTROL)["collectives"]


def test_a_collective_is_found_in_what_a_loop_calls():
    text = """
%inner (a: f32[]) -> f32[] {
  %sum = f32[] all-reduce(%a)
}
%tile (a: f32[]) -> f32[] {
  %result = f32[] call(%a), to_apply=%inner
}
ENTRY %main (a: f32[]) -> f32[] {
  %all = f32[] all-gather-start(%a)
  %loop = f32[] while(%all), body=%tile
}
"""
    assert collectives(text) == [["all-gather", "all-reduce"], ["all-reduce"]]
