"""Networks. Each takes any convolution by name."""

from sacnn.models.convnet import ConvNet, make_model

__all__ = ["ConvNet", "make_model"]
