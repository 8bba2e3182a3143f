import zipfile

import numpy as np
import pytest

from sacnn.errors import InputError
from tests.data.samples import assert_holds, custom, examples, load

DATA = examples((6, 5, 1))
ARRAYS = {
    f"{k}_{split}": a for split, pair in DATA.items() for k, a in zip("xy", pair, strict=True)
}


@pytest.fixture
def load_arrays(tmp_path):
    def load_arrays(arrays):
        np.savez(tmp_path / "data.npz", **{k: a for k, a in arrays.items() if a is not None})
        return load("mnist", tmp_path / "data.npz")

    return load_arrays


@pytest.mark.parametrize(
    "resave",
    [
        lambda key, array: (key, array),
        lambda key, array: (key.upper(), array.astype(np.int64)),
        lambda key, array: (key, array[..., 0] if key[0] == "x" else array[:, None] * 1.0),
    ],
    ids=["plain", "capitals and int64", "no channel axis and a column of floats"],
)
def test_arrays_as_people_save_them(resave, load_arrays):
    assert_holds(load_arrays(dict(resave(*item) for item in ARRAYS.items())), DATA)


def test_numbered_classes_end_at_the_highest_label(load_arrays):
    dataset = load_arrays(ARRAYS | {"y_train": [0, 1, 1, 0, 1], "y_test": [1, 0, 0]})
    assert dataset.info.class_names == ["0", "1"]


@pytest.mark.parametrize("kind", ["U", "S"])
def test_text_labels(kind, load_arrays):
    y_train, y_test = np.array(list("bacab"), kind), np.array(list("ccb"), kind)
    dataset = load_arrays({**ARRAYS, "y_train": y_train, "y_test": y_test})
    assert dataset.info.class_names == ["a", "b", "c"]
    assert dataset.test.targets.tolist() == [2, 2, 1]


def test_floats_keep_their_values_and_class_names_allow_more_classes(load_arrays):
    x = ARRAYS["x_train"] / 255
    dataset = load_arrays(
        {"x_train": x, "y_train": np.arange(5) * 5, "class_names": np.arange(21)}
        | {"x_val": x[:1], "y_val": [20], "x_test": x[:2], "y_test": [0, 5]}
    )
    np.testing.assert_allclose(dataset.train.inputs, x, rtol=1e-6)
    assert dataset.validation.targets.tolist() == [20]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"y_train": [0, 1, 2, 3, 10]}, "y_train: example 4 has label 10, which is out of range"),
        ({"y_test": [0, -1, 2]}, "y_test: example 1 has label -1"),
        ({"y_test": [0, 0.5, np.nan]}, "has label NaN"),
        ({"y_test": [0, 0.5, 1]}, "has label 0.5"),
        ({"class_names": ["a", "b"]}, "from 0 to 1"),
        ({"y_train": list("aabba"), "y_test": list("abz")}, "'z', which is not a training class"),
        ({"y_test": [0, 1]}, "one label for each of 3 examples"),
        ({"y_test": None}, "needs both x_test and y_test"),
        ({"y_train": np.array([{}] * 5)}, r"y_train holds pickled objects.*astype\(str\)"),
        ({"x_train": np.ones((5, 30))}, r"x_train must be \[examples, height, width\]"),
        ({"x_train": np.ones((5, 3, 8, 8))}, "channels first"),
        ({"x_test": np.full((3, 6, 5), np.nan)}, "x_test: example 0 holds NaN"),
        ({"x_test": np.full((3, 5, 6), 200)}, "differ in shape"),
        ({"graph_train": np.ones((5, 6, 6))}, "graph array for every split"),
        ({"x_test": ARRAYS["x_test"] / 255}, "different scales"),
        ({"x_test": (ARRAYS["x_test"] - 128.0) / 70}, "different scales"),
        ({"x_train": np.ones((5, 4, 8, 8))}, "channels first"),
        ({"X_test": ARRAYS["x_test"]}, "two arrays called x_test"),
        ({"y_test": np.ones((3, 0))}, "one label for each of 3 examples"),
        ({"class_names": np.zeros(2, "f4,i4")}, "class_names must hold text"),
        ({"class_names": list("abcdefghia")}, "lists 'a' 2 times"),
        ({"class_names": list("ab"), "y_train": np.ones((5, 3))}, "one label an example"),
        ({"x_testing": ARRAYS["x_test"], "y_testing": [0, 0, 0]}, "two test splits"),
        ({"val_x": ARRAYS["x_test"]}, "val_x, which would be ignored"),
    ],
)
def test_bad_arrays_are_refused_by_name(changes, message, load_arrays):
    with pytest.raises(InputError, match=message):
        load_arrays(ARRAYS | changes)


def test_other_files_in_an_npz_are_passed_over(tmp_path):
    np.savez(tmp_path / "data.npz", **ARRAYS)
    with zipfile.ZipFile(tmp_path / "data.npz", "a") as archive:
        archive.writestr("__MACOSX/._x_train.npy", "junk")
        archive.writestr("about_the_test.txt", "junk")
    assert_holds(load("mnist", tmp_path / "data.npz"), DATA)


RNG = np.random.default_rng(0)


def infer(tmp_path, settings=None, **arrays):
    np.savez(tmp_path / "data.npz", **arrays)
    return custom("arrays", tmp_path / "data.npz", **settings or {})


@pytest.mark.parametrize(
    "shape, kind, encoded",
    [((7,), "signals", [7, 1]), ((20, 3), "signals", [20, 3]), ((9, 8), "images", [9, 8, 1])],
)
def test_the_shape_tells_signals_from_images(shape, kind, encoded, tmp_path):
    dataset = infer(tmp_path, x_train=RNG.random((20, *shape)), y_train=np.arange(20) % 2)
    assert (dataset.info.encoder.kind, dataset.info.shape) == (kind, encoded)
    assert (dataset.graph.adjacency is None) == (kind == "images")


@pytest.mark.parametrize(
    "y, classes, shape",
    [
        (np.arange(200) % 3 * 2.0 - 1, ["-1", "1", "3"], [3]),
        (np.float32([0.25, 0.1] * 100), ["0.25", str(float(np.float32(0.1)))], [2]),
        (np.arange(200) % 2 == 0, ["False", "True"], [2]),
        (np.eye(2)[np.arange(200) % 2], ["0", "1"], [2]),
        (np.arange(200) % 25, [str(n) for n in range(25)], [25]),
        (RNG.poisson(40, 200), [], [1]),
        (np.arange(200) % 3 / 2, [], [1]),
        (RNG.random((200, 4, 2)), [], [4, 2]),
    ],
)
def test_the_targets_tell_the_task(y, classes, shape, tmp_path):
    targets = infer(tmp_path, x_train=RNG.random((200, 4)), y_train=y).info.targets
    assert (targets.class_names, targets.shape) == (classes, shape)


def test_the_task_can_be_named(tmp_path):
    arrays = {"x_train": RNG.random((20, 4)), "y_train": np.arange(20) % 3}
    assert not infer(tmp_path, {"task": "regression"}, **arrays).info.class_names


def test_own_graphs_lose_their_padding_and_bad_weights_are_named(tmp_path):
    x, graphs = np.ones((10, 4)), np.ones((10, 4, 4))
    x[:, 2:], graphs[:, 2:], graphs[:, :, 2:] = 0, 0, 0
    arrays = {"x_train": x, "y_train": np.arange(10) % 2, "graph_train": graphs}
    dataset = infer(tmp_path, **arrays)
    assert {graph.shape for graph in dataset.train.graphs} == {(2, 2)}
    assert dataset.info.mean == [1]
    graphs[7, 0, 1] = -1
    with pytest.raises(InputError, match="example 7, the edge from 0 to 1 has the weight -1"):
        infer(tmp_path, **arrays)
