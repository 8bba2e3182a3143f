"""Kinds of data, one a file: how to read examples, and how to encode them for a network."""

from sacnn.data.kinds.arrays import Signals
from sacnn.data.kinds.encoder import Encoder
from sacnn.data.kinds.images import Images
from sacnn.data.kinds.molecules import Descriptors
from sacnn.data.kinds.series import Windows
from sacnn.data.kinds.skeletons import Poses
from sacnn.data.kinds.table import Columns
from sacnn.data.kinds.text import Words

__all__ = ["ENCODERS", "Encoder"]

ENCODERS: dict[str, type[Encoder]] = {
    encoder.kind: encoder
    for encoder in (Images, Signals, Words, Columns, Descriptors, Windows, Poses)
}
