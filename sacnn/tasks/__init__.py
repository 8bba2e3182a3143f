"""What a network is trained to do: its loss and its metrics."""

from sacnn.tasks.classification import Classification

__all__ = ["Classification"]
