import numpy as np
import pytest

from sacnn.errors import InputError
from tests.data.samples import assert_holds, examples, load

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
    assert dataset.test.labels.tolist() == [2, 2, 1]


def test_floats_keep_their_values_and_class_names_allow_more_classes(load_arrays):
    x = ARRAYS["x_train"] / 255
    dataset = load_arrays(
        {"x_train": x, "y_train": np.arange(5) * 5, "class_names": np.arange(21)}
        | {"x_val": x[:1], "y_val": [20], "x_test": x[:2], "y_test": [0, 5]}
    )
    np.testing.assert_allclose(dataset.train.inputs, x, rtol=1e-6)
    assert dataset.validation.labels.tolist() == [20]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"y_train": [0, 1, 2, 3, 10]}, "y_train: example 4 has label 10, which is out of range"),
        ({"y_test": [0, -1, 2]}, "y_test: example 1 has label -1"),
        ({"y_test": [0, 0.5, np.nan]}, "has label 0.5"),
        ({"class_names": ["a", "b"]}, "from 0 to 1"),
        ({"y_train": list("aabba"), "y_test": list("abz")}, "'z', which is not a training class"),
        ({"y_test": [0, 1]}, "one label for each of 3 images"),
        ({"y_test": None}, "needs both x_test and y_test"),
        ({"y_train": np.array([{}] * 5)}, r"y_train holds pickled objects.*astype\(str\)"),
        ({"x_train": np.ones((5, 30))}, r"x_train must be \[examples, height, width\]"),
        ({"x_train": np.ones((5, 3, 8, 8))}, "channels first"),
        ({"x_test": np.full((3, 6, 5), np.nan)}, "x_test: example 0 holds NaN"),
        ({"x_test": np.full((3, 5, 6), 200)}, "differ in shape"),
        ({"x_test": ARRAYS["x_test"] / 255}, "different scales"),
        ({"x_test": (ARRAYS["x_test"] - 128.0) / 70}, "different scales"),
        ({"x_train": np.ones((5, 4, 8, 8))}, "channels first"),
        ({"x_dev": ARRAYS["x_test"]}, "x_dev, which would be ignored"),
    ],
)
def test_bad_arrays_are_refused_by_name(changes, message, load_arrays):
    with pytest.raises(InputError, match=message):
        load_arrays(ARRAYS | changes)
