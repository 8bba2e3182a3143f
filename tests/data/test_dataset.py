import tracemalloc

import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest

from sacnn.config import from_settings, load_config
from sacnn.data.dataset import load_dataset, make_dataset
from sacnn.data.examples import Source, Split, objects
from sacnn.data.kinds.images import Images
from sacnn.data.targets import find_classes
from sacnn.errors import InputError
from sacnn.train.batches import Batches
from sacnn.train.placement import Placement


def numbered(labels):
    """Examples whose one pixel is their own number."""
    pixels = np.arange(len(labels), dtype=np.float32).reshape(-1, 1, 1, 1)
    return Split(pixels, np.array(labels))


def make(splits, fraction=0.1, sample=0, seed=0):
    config = from_settings({"data.validation_fraction": fraction, "data.train_examples": sample})
    return make_dataset(Source(splits, Images.fit, "012"), config.data, seed)


@hypothesis.given(st.lists(st.integers(3, 40), min_size=2, max_size=3), st.floats(0, 0.4))
def test_splits_are_disjoint_complete_and_stratified(counts, fraction):
    labels = np.repeat(range(len(counts)), counts)
    dataset = make({"train": numbered(labels)}, fraction)
    splits = dataset.train, dataset.validation, dataset.test
    assert sorted(np.concatenate([s.inputs.ravel() for s in splits])) == list(range(len(labels)))
    for split in splits:
        assert (labels[split.inputs.ravel().astype(int)] == split.targets).all()
        share = np.array(counts) * split.size / len(labels)
        assert np.abs(np.bincount(split.targets, minlength=len(counts)) - share).max() < 2


def test_the_seed_picks_the_training_sample_but_not_the_held_out_examples():
    splits = {"train": numbered([0] * 150 + [1] * 50)}
    first, again, other = (make(splits, sample=40, seed=seed) for seed in (0, 0, 1))
    assert np.bincount(first.train.targets).tolist() == [30, 10]
    assert (first.train.inputs == again.train.inputs).all()
    assert (first.train.inputs != other.train.inputs).any()
    assert (first.validation.inputs == other.validation.inputs).all()
    assert (first.test.inputs == other.test.inputs).all()


def test_the_same_two_of_ten_are_held_out_and_no_epoch_trains_on_them():
    held_out = set()
    for seed in range(2):
        dataset = make({"train": numbered([0, 1] * 5)}, fraction=0, seed=seed)
        held_out |= {*dataset.test.inputs.ravel().tolist()}
        batches = Batches(dataset.train, 8, jax.random.key(seed), Placement.single())
        for epoch in range(3):
            seen = batches.take(batches.feed(epoch), epoch).inputs.ravel().tolist()
            assert sorted(seen) == sorted({*range(10)} - held_out)
    assert len(held_out) == 2


def test_a_long_text_among_the_labels_does_not_pad_the_others():
    labels = objects([*map("label {}".format, range(2000)), "long " * 10_000])
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="2,001 different labels"):
            find_classes(Source({"train": Split(labels, labels)}, Images.fit), "")
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_group_is_never_on_both_sides():
    groups = np.arange(100) // 10
    dataset = make({"train": numbered([0, 1] * 50)._replace(groups=groups)}, 0.25)
    people = [
        {*split.inputs.ravel() // 10} for split in (dataset.train, dataset.validation, dataset.test)
    ]
    assert [len(group) for group in people] == [6, 2, 2] and len(set.union(*people)) == 10


def test_preprocessing_is_fitted_on_training_data_alone():
    train = Split(np.array([[0, 7], [2, 7]], np.uint8).reshape(2, 1, 1, 2), np.array([0, 1]))
    held_out = Split(np.full((1, 1, 1, 2), 100, np.uint8), np.array([0]))
    info = make({"train": train, "validation": held_out, "test": held_out}).info
    assert (info.mean, info.deviation) == ([1, 7], [1, 0])
    assert info.standardise(held_out.inputs).ravel().tolist() == [99, 93]


def test_a_sample_of_the_test_split_is_stratified_and_the_same_for_every_seed():
    config = load_config("digits", {"data.test_examples": 50}).data
    first, second = (load_dataset(config, seed).test for seed in (0, 1))
    assert np.bincount(first.targets).tolist() == [5] * 10
    np.testing.assert_array_equal(first.inputs, second.inputs)


def test_shrinking_averages_blocks_and_its_graph_is_of_the_blocks():
    whole = load_dataset(load_config("digits").data, 0)
    config = load_config("digits", {"data.shrink": 2, "data.graph": "position"}).data
    shrunk = load_dataset(config, 0)
    blocks = whole.test.inputs.reshape(-1, 4, 2, 4, 2, 1).mean((2, 4))
    np.testing.assert_allclose(shrunk.test.inputs, blocks)
    np.testing.assert_allclose(shrunk.info.encoder.encode(whole.test.inputs), blocks)
    assert shrunk.graph.adjacency.shape == (16, 16)
    with pytest.raises(InputError, match="does not divide images of 8×8"):
        load_dataset(load_config("digits", {"data.shrink": 3}).data, 0)
