"""Measurements of speed and memory. `python -m benchmarks` measures every target."""
