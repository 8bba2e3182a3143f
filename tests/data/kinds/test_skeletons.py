import json

import joblib
import numpy as np
import pytest
import scipy.sparse.csgraph

from sacnn.data.formats.clips import resample
from sacnn.data.formats.ntu import parse_skeleton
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


def test_joints_that_were_not_seen_are_counted(tmp_path):
    broken = np.where([[True], [False]], POSE + 2, np.nan)
    text = skeleton_text([{}, {7: POSE}, {7: POSE + 1, 8: POSE, 9: POSE}, {7: broken}])
    source = raw("skeletons", write_text(tmp_path / "a/1.skeleton", text).parents[1], frames=3)
    assert source.notes == ["1 of 6 joints were not seen"]
    encoded = Poses(3, 2, 2).encode(source.splits["train"].inputs)
    assert encoded.shape == (1, 3, 2, 16) and np.isfinite(encoded).all()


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
        (lambda text: text[: len(text) // 2], "clip ends early, at line 6"),
        (lambda text: "3" + text[1:], "clip ends early, at line 11"),
        (lambda text: text[: text.rindex(".0 336")], "line 11: the file ends early"),
        (lambda text: "999999999999" + text[1:], "line 1: .* ends early"),
        (lambda text: "<html>" + text, "line 1: expected a count"),
        (lambda text: text + text, "line 12: the file goes on after"),
        (lambda text: "\n" + text.replace("3.0", "3,0"), "line 7: expected a joint's .* '3,0"),
        (lambda text: skeleton_text([{1: POSE, 2: POSE[:1]}]), "line 8: a body has 1 joints"),
        (lambda text: skeleton_text([{n: POSE} for n in range(101)]), "limit of 100 bodies"),
    ],
)
def test_a_damaged_file_is_named(change, message):
    with pytest.raises(InputError, match=message):
        parse_skeleton(change(skeleton_text([{1: POSE}] * 2)), "clip")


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
    with pytest.raises(InputError, match=r"0/cut\.skeleton, line 1: .* ends early"):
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
    with pytest.raises(InputError, match=r"same number of joints.*odd\.npy has 5"):
        raw("skeletons", tmp_path / "clips")


def test_labels_that_cut_across_folders_are_the_classes(tmp_path):
    for name in ("ann/wave", "ann/sit", "bob/wave", "bob/sit"):
        clip = {"skeletons": [POSE.tolist()], "label": name[4:]}
        write_text(tmp_path / f"{name}.json", json.dumps(clip))
    assert raw("skeletons", tmp_path).class_names == ["sit", "wave"]


@pytest.mark.parametrize(
    "change, message",
    [
        ({"label": None}, "has no label, though"),
        ({"label": np.nan}, "has no label, though"),
        ({"label": " "}, "has no label, though"),
        ({"label": 1.0}, "Spell them alike"),
        ({"label": [1, 2]}, "one name or number"),
        ({"Label": 2}, "gives label twice"),
        ({"skeletons": [[[1, "n/a"]]]}, "must hold numbers.*n/a"),
        ({"skeletons": [[[1, 10**400]]]}, "must hold numbers"),
        ({"skeletons": [[[1, 3e38]]]}, "coordinate of 3e\\+38"),
    ],
)
def test_an_odd_json_clip_is_named(change, message, tmp_path):
    for name in ("ann/0", "ann/1", "bob/0", "bob/1"):
        clip = {"skeletons": [POSE.tolist()], "label": int(name[-1])}
        write_text(tmp_path / f"{name}.json", json.dumps(clip))
    write_text(tmp_path / "bob/odd.json", json.dumps(clip | change))
    with pytest.raises(InputError, match=message) as caught:
        raw("skeletons", tmp_path)
    assert "bob/odd.json" in str(caught.value)


def test_an_npz_that_is_called_npy_or_shows_nobody(tmp_path):
    np.savez(tmp_path / "clips.npz", x_train=np.zeros((2, 1, 2, 3)), y_train=[0, 1])
    with pytest.raises(InputError, match=r"clips\.npz holds no train clip that shows a body"):
        raw("skeletons", tmp_path / "clips.npz")
    (tmp_path / "clips.npz").rename(tmp_path / "clip.npy")
    with pytest.raises(InputError, match=r"clip\.npy must hold skeletons"):
        raw("skeletons", tmp_path)
