"""Graphs and sliding windows, and the neighbour tables that both reduce to."""

from sacnn.graph.graph import Graph
from sacnn.graph.tables import Neighbourhoods, Table
from sacnn.graph.window import Window

__all__ = ["Graph", "Neighbourhoods", "Table", "Window"]
