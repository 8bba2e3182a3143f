"""A trained network, opened from its run folder."""

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from sacnn.data.arrays import as_images, check_scale
from sacnn.errors import InputError
from sacnn.models import make_model
from sacnn.train.checkpoints import Checkpoints
from sacnn.train.evaluate import make_predictor
from sacnn.train.folder import RunFolder


class Run:
    """A run's network, with the weights that were chosen on validation data.

    Attributes:
      config: the run's config.
      info: the class names, the input shape and the fitted preprocessing.
      model, variables: for `model.apply(variables, info.standardise(images))`, which gives logits.
    """

    def __init__(self, folder: RunFolder) -> None:
        self.config, self.info = folder.config(), folder.dataset_info()
        self.model = make_model(self.config.model, len(self.info.class_names))
        example = jnp.zeros((1, *self.info.shape))
        shapes = jax.eval_shape(self.model.init, jax.random.key(0), example)
        if not folder.checkpoints.exists():
            raise InputError(f"{folder.path} has no checkpoints folder, which holds the weights.")
        with Checkpoints(folder.checkpoints, read_only=True) as checkpoints:
            if checkpoints.latest_step is None or not checkpoints.restore_progress().chosen_epoch:
                raise InputError(f"{folder.path} has no saved epoch yet. Train it further first.")
            self.variables: Any = jax.device_put(checkpoints.restore("chosen", shapes))
        self._predict = make_predictor(self.model, self.info, min(self.config.train.batch_size, 64))

    def logits(self, images: ArrayLike) -> np.ndarray:
        """[examples, classes] for raw images [examples, height, width(, channels)]."""
        images = as_images(np.asarray(images), "images")
        if list(images.shape[1:]) != self.info.shape:
            raise InputError(
                f"This run takes a batch of images of shape {self.info.shape}; got {images.shape}."
            )
        check_scale(images, self.info.mean, self.info.deviation, "These images")
        return self._predict(self.variables, images)

    def predict(self, images: ArrayLike) -> np.ndarray:
        """[examples] the name of each image's likeliest class."""
        return np.array(self.info.class_names)[self.logits(images).argmax(-1)]


def load(workdir: str | os.PathLike[str]) -> Run:
    """Opens a run folder, which may have been moved. Nothing in it is run or unpickled."""
    return Run(RunFolder(workdir))
