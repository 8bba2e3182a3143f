"""What the data asks of a network."""

import dataclasses
import enum


class Domain(enum.Enum):
    """What the examples lie on. Each value ends the sentence "This data is on ..."."""

    GRID = "a grid"
    SHARED_GRAPH = "one graph for all examples"
    OWN_GRAPHS = "a graph for each example"


@dataclasses.dataclass(frozen=True)
class Problem:
    """All that a network may know of the data before it sees any.

    Attributes:
      outputs: the shape of one example's.
      steps: for a series, how many steps the outputs span; otherwise 0.
      clustering: whether the outputs are the logits of clusters.
    """

    domain: Domain
    outputs: tuple[int, ...]
    steps: int = 0
    clustering: bool = False
