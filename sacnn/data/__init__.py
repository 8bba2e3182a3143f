"""Readers by kind of data, and the published data sets built on them."""

from sacnn.data.dataset import Dataset, DatasetInfo, load_dataset
from sacnn.data.examples import Split

__all__ = ["Dataset", "DatasetInfo", "Split", "load_dataset"]
