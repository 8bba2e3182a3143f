"""CIFAR-100 (Krizhevsky 2009).

python launch.py --config=configs/cifar100.py[:quick]
python launch.py --config=configs/cifar100.py:cpu

`cpu` takes an hour on one AMD EPYC core, and its test accuracy is 0.670. The default is for an
accelerator, and has never been run in full.
"""

from ml_collections import ConfigDict

from sacnn.config import load_config


def get_config(presets: str = "") -> ConfigDict:
    return load_config(f"cifar10:{presets}", {"data.name": "cifar100"})
