"""Sweeps, and the tables and figures made from them. An experiment file imports these names."""

from sacnn.study.experiment import Measure, Panel, make_experiment, sweep
from sacnn.study.methods import methods

__all__ = ["Measure", "Panel", "make_experiment", "methods", "sweep"]
