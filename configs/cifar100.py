"""CIFAR-100 (Krizhevsky 2009).

python launch.py --config=configs/cifar100.py[:quick]
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(f"cifar10:{presets}", {"data.name": "cifar100"})
