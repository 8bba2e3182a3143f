import jax
import numpy as np

from sacnn.data import Split
from sacnn.train import batches
from sacnn.train.placement import Placement

SPLIT = Split(np.arange(10, dtype=np.uint8).reshape(10, 1, 1, 1), np.arange(10))


def make(seed=0):
    return batches.Batches(SPLIT, 3, jax.random.key(seed), Placement.single())


def batch(source, step):
    return source.take(source.feed(step), step)


def labels(steps, seed=0):
    source = make(seed)
    return [batch(source, step).targets.tolist() for step in steps]


def test_each_epoch_is_a_new_order_without_repeats():
    first, second = np.reshape(labels(range(6)), (2, 9)).tolist()
    assert len(set(first)) == len(set(second)) == 9
    assert first != second


def test_a_batch_depends_only_on_the_seed_and_the_step():
    assert labels([7, 2]) == [labels(range(8))[step] for step in (7, 2)]
    assert labels(range(3)) != labels(range(3), seed=1)


def test_data_stays_uint8_on_the_device_and_streams_the_same_batches_if_too_large(monkeypatch):
    resident = make()
    monkeypatch.setattr(batches, "fits_on_device", lambda size: False)
    streamed = make()
    assert resident.on_device and not streamed.on_device
    resident, streamed = batch(resident, 4), batch(streamed, 4)
    assert resident.inputs.dtype == np.uint8
    np.testing.assert_array_equal(resident.inputs, streamed.inputs, strict=True)
    assert (resident.inputs.ravel() == resident.targets).all()
