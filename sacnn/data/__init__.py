"""Readers by kind of file, and the published data sets built on them."""

from sacnn.data.catalogue import load_dataset
from sacnn.data.dataset import Dataset, DatasetInfo, Split

__all__ = ["Dataset", "DatasetInfo", "Split", "load_dataset"]
