import contextlib
import json

import hypothesis
import hypothesis.strategies as st
import joblib
import numpy as np
import pytest
import scipy.sparse.csgraph

from sacnn.data.formats.clips import parse_skeleton, resample
from sacnn.data.kinds import skeletons
from sacnn.data.kinds.skeletons import Poses
from sacnn.errors import InputError
from tests.data.samples import custom, load, raw, skeleton_text, write_text

POSE = np.array([[1.0, 1, 1], [3, 1, 1]])


def poses(frames, length):
    return resample(parse_skeleton(skeleton_text(frames), "clip"), length, "clip")


def test_empty_frames_extra_bodies_and_nan_are_masked():
    broken = np.where([[True], [False]], POSE + 2, np.nan)
    clip = poses([{}, {7: POSE}, {7: POSE + 1, 8: POSE, 9: POSE}, {7: broken}], 3)
    assert clip.shape == (3, 2, 2, 4) and np.isfinite(clip).all()
    assert clip[:, :, 0].tolist() == [
        [[1, 1, 1, 1], [3, 1, 1, 1]],
        [[2, 2, 2, 1], [4, 2, 2, 1]],
        [[3, 3, 3, 1], [0, 0, 0, 0]],
    ]
    assert clip[:, 0, 1, 3].tolist() == [0, 1, 0]


def test_posture_and_motion_depend_on_neither_place_nor_size():
    clip = np.array([POSE, POSE + np.array([0, 2, 0])])
    clips = np.stack([resample(variant, 2, "") for variant in (clip, 5 * clip + 7)])
    expected = [
        [[-1, 0, 0, 1, 0, 0, 0, 1], [1, 0, 0, 1, 0, 0, 0, 1]],
        [[-1, 0, 0, 1, 0, 2, 0, 1], [1, 0, 0, 1, 0, 2, 0, 1]],
    ]
    assert Poses(2, 2, 1).encode(clips).tolist() == [expected] * 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_body_that_moves_is_the_main_actor(order):
    frames = [dict([("chair", POSE + 9), ("actor", POSE + n)][::order]) for n in range(2)]
    assert poses(frames, 2)[:, 0, :, 0].tolist() == [[1, 10], [2, 10]]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda text: text[: len(text) // 2], "ends early"),
        (lambda text: "999999999999" + text[1:], "ends early"),
        (lambda text: "<html>" + text, "expected a count"),
        (lambda text: text + text, "goes on after"),
        (lambda text: text.replace("3.0", "x"), "Cannot read clip"),
    ],
)
def test_a_damaged_file_is_named(change, message):
    with pytest.raises(InputError, match=message):
        parse_skeleton(change(skeleton_text([{1: POSE}] * 2)), "clip")


@hypothesis.settings(max_examples=200)
@hypothesis.given(st.integers(0, 260), st.integers(0, 60), st.text("0129-e. \n", max_size=6))
def test_a_mangled_file_gives_a_message_or_finite_poses(start, length, junk):
    text = skeleton_text([{1: POSE}] * 2)
    with contextlib.suppress(InputError):
        clip = resample(parse_skeleton(text[:start] + junk + text[start + length :], ""), 2, "")
        assert clip is None or np.isfinite(clip).all()


def test_other_processes_read_the_same_clips_and_name_a_damaged_one(tmp_path, monkeypatch):
    for number in range(6):
        write_text(
            tmp_path / f"{number % 2}/{number}.skeleton", skeleton_text([{1: POSE + number}])
        )
    alone = raw("skeletons", tmp_path).digest()
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(skeletons, "_CLIPS_READ_ALONE", 2)
    assert raw("skeletons", tmp_path).digest() == alone
    monkeypatch.setattr(skeletons, "_CLIPS_READ_ALONE", 0)
    write_text(tmp_path / "0/cut.skeleton", "5")
    with pytest.raises(InputError, match=r"0/cut\.skeleton ends early"):
        raw("skeletons", tmp_path)
    (tmp_path / "0/cut.skeleton").rename(tmp_path / "0/cut.skeleton.gz")
    with pytest.raises(InputError, match=r"Cannot read 0/cut\.skeleton\.gz"):
        raw("skeletons", tmp_path)


@pytest.mark.parametrize("split, tested", [("subject", [3, 6]), ("view", [1, 3, 4, 6, 8])])
def test_ntus_protocols_and_bones(split, tested, tmp_path):
    for person, camera in {1: 1, 2: 2, 3: 1, 4: 1, 5: 3, 6: 1, 8: 1}.items():
        body = np.ones((25, 3))
        text = skeleton_text([{1: body}, {1: body + person}])
        write_text(tmp_path / f"S001C00{camera}P00{person}R001A00{person % 2 + 1}.skeleton", text)
    write_text(tmp_path / "S001C002P001R002A001.skeleton", skeleton_text([{}]))
    dataset = load("ntu", tmp_path, split=split, frames=2)
    assert dataset.test.inputs[:, 1, 0, 4].tolist() == tested
    assert dataset.info.class_names == ["A001", "A002"]
    assert "1 clips show nobody and are left out" in dataset.notes
    assert dataset.graph.adjacency.nnz == 2 * (2 * 24 + 25)
    assert scipy.sparse.csgraph.connected_components(dataset.graph.adjacency[:25, :25])[0] == 1


def test_northwestern_ucla_tests_on_its_third_view_and_has_a_clip_of_one_frame(tmp_path):
    for name, label in {"a01_s01_e00_v01": 1, "a11_s01_e00_v02": 9, "a11_s01_e00_v03": 9}.items():
        clip = {"skeletons": np.ones((1, 20, 3)).tolist(), "label": label}
        write_text(tmp_path / f"{name}.json", json.dumps(clip))
    dataset = load("nucla", tmp_path)
    assert (dataset.info.shape, dataset.info.class_names) == ([16, 20, 8], ["1", "9"])
    assert dataset.test.targets.tolist() == [1]


def test_flat_clips_in_class_folders_with_their_own_bones(tmp_path):
    for number in range(10):
        (folder := tmp_path / "clips" / ["nod", "wave"][number % 2]).mkdir(0o777, True, True)
        np.save(folder / f"{number}.npy", np.ones((number + 1, 4, 2)))
    bones = write_text(tmp_path / "bones.csv", "0,1\n")
    dataset = custom("skeletons", tmp_path / "clips", graph=bones, frames=2)
    assert dataset.info.class_names == ["nod", "wave"] and dataset.graph.adjacency.nnz == 4 + 8
    np.save(folder / "odd.npy", np.ones((3, 5, 2)))
    with pytest.raises(InputError, match="same number of joints"):
        raw("skeletons", tmp_path / "clips")


def test_labels_that_cut_across_folders_are_the_classes(tmp_path):
    for name in ("ann/wave", "ann/sit", "bob/wave", "bob/sit"):
        clip = {"skeletons": [POSE.tolist()], "label": name[4:]}
        write_text(tmp_path / f"{name}.json", json.dumps(clip))
    assert raw("skeletons", tmp_path).class_names == ["sit", "wave"]
