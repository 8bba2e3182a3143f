"""Clips of moving skeletons, as signals on a graph of joints in frames."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sacnn.data.examples import Source, Split, objects
from sacnn.data.formats import npz
from sacnn.data.formats.clips import BODIES, SUFFIXES, Clip, read_clip, resample
from sacnn.data.formats.files import walk
from sacnn.data.formats.labels import natural_order, numbered, two_spellings
from sacnn.data.formats.layout import by_class_folder, in_order, split_named
from sacnn.data.kinds.encoder import Encoder
from sacnn.data.scaling import unit
from sacnn.errors import InputError, choose
from sacnn.graph.builders import Adjacency, skeleton

# Each sensor's bones, as the joint that each joint after the first hangs from.
PARENTS = {
    20: ("Kinect v1", (0, 1, 2, 2, 4, 5, 6, 2, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18)),
    25: (
        "Kinect v2",
        (0, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, 1, 22, 7, 24, 11),
    ),
}

# Fewer clips are read before other processes could start. More processes would wait for the files.
_CLIPS_READ_ALONE, _MAX_PROCESSES = 4000, 6

_NTU_TRAINING_SUBJECTS = (1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38)
Protocols = Mapping[str, Callable[[Clip], bool]]
"""For each value of `data.split`, whether a clip is for training."""
NTU: Protocols = {
    "subject": lambda clip: clip.subject in _NTU_TRAINING_SUBJECTS,
    "view": lambda clip: clip.view != 1,
}
NORTHWESTERN_UCLA: Protocols = {"view": lambda clip: clip.view != 3}


@dataclasses.dataclass(frozen=True)
class Poses(Encoder):
    """[frames, joints, channels]: each body's posture and motion, each as x, y, z and "seen"."""

    kind = "poses"
    frames: int
    joints: int
    bodies: int

    @classmethod
    def fit(cls, train: Split, config: ConfigDict) -> Poses:
        frames, joints = train.inputs.shape[1:3]
        return cls(frames, joints, BODIES if train.inputs[:, :, :, 1:].any() else 1)

    @property
    def default_graph(self) -> str:
        return "euclidean"

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        self._check_joints(inputs.shape[2])
        encoded = np.empty((*inputs.shape[:3], 8 * self.bodies), np.float32)
        for start in range(0, len(inputs), 256):  # Bounds memory.
            chunk = slice(start, start + 256)
            encoded[chunk] = _posture_and_motion(inputs[chunk, :, :, : self.bodies])
        return encoded

    def read(self, path: Path, config: ConfigDict) -> Split:
        if path.suffix.lower() == ".npz":
            return self.accept(npz.read_inputs(path).inputs, config)
        clips = _read_clips(path, self.frames)
        return in_order({name: clip.poses for name, clip in clips.items()}, self._stack)

    def accept(self, inputs: Any, config: ConfigDict) -> Split:
        if not np.iterable(inputs):
            raise InputError("This run takes a list of clips.")
        return Split(self._stack(_resample_all(inputs, self.frames, "Clip")))

    def node_names(self) -> list[str]:
        return numbered(self.joints)

    def points(self, train: np.ndarray, rule: str, config: ConfigDict) -> np.ndarray:
        return super().points(train.reshape(-1, *train.shape[2:])[..., :3], rule, config)

    def spread(self, adjacency: Any, given: bool) -> Any:
        return skeleton(adjacency, self.frames)

    def _stack(self, clips: list[Any]) -> np.ndarray:
        """A clip that shows nobody still gets its prediction."""
        stacked = np.zeros((len(clips), self.frames, self.joints, BODIES, 4), np.float32)
        for number, poses in enumerate(clips):
            if poses is not None:
                self._check_joints(poses.shape[1])
                stacked[number] = poses
        return stacked

    def _check_joints(self, joints: int) -> None:
        if joints != self.joints:
            raise InputError(f"This run takes {self.joints} joints; got {joints}.")


def _posture_and_motion(poses: np.ndarray) -> np.ndarray:
    """Joints about the main body's centre in each frame, and their steps from the frame before.

    Both are in units of that body's size, which says who it is and not what it does.
    """
    positions, seen = poses[..., :3], poses[..., 3:]

    def main_mean(values: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
        total, count = (v[:, :, :, :1].sum(axes, keepdims=True) for v in (values, seen))
        return total / np.maximum(count, 1)

    posture = (
        (positions - main_mean(positions, (2,))) * seen * seen[:, :, :, :1].max(2, keepdims=True)
    )
    size = unit(main_mean(np.linalg.norm(posture, axis=-1, keepdims=True), (1, 2)))
    both_seen = seen * np.concatenate([seen[:, :1], seen[:, :-1]], axis=1)
    motion = np.diff(positions, axis=1, prepend=positions[:, :1]) * both_seen
    channels = np.concatenate([posture / size, seen, motion / size, both_seen], axis=-1)
    return channels.reshape(*poses.shape[:3], -1)


def read_skeletons(path: Path, config: ConfigDict, protocols: Protocols | None = None) -> Source:
    """Reads clips that are labelled by their folders, their names or their contents.

    Args:
      protocols: a published set's ways of splitting its clips.
    """
    notes = []
    if path.suffix.lower() == ".npz":
        splits, class_names = npz.read_splits(path)
        for name, split in splits.items():
            poses = _resample_all(split.inputs, config.frames, f"{path}: {name} clip")
            shown = np.array([clip is not None for clip in poses])
            if not shown.any():
                raise InputError(f"{path} holds no {name} clip that shows a body.")
            if not shown.all():
                notes.append(f"{np.sum(~shown):,} {name} clips show nobody and are left out")
            splits[name] = Split(np.stack(objects(poses)[shown].tolist()), split.targets[shown])
    else:
        found = _read_clips(path, config.frames)
        if not (clips := {name: clip for name, clip in found.items() if clip.poses is not None}):
            raise InputError(
                f"{path} holds no {', '.join(SUFFIXES)} clip that shows a body. "
                "Archives inside it are not opened."
            )
        if len(clips) < len(found):
            notes.append(f"{len(found) - len(clips):,} clips show nobody and are left out")
        is_training = choose("data.split", config.split, protocols) if protocols else None
        splits, class_names = _label(clips, path, is_training)

    seen = np.concatenate([split.inputs[:, :, :, 0, 3].ravel() for split in splits.values()])
    notes.append(f"{np.count_nonzero(seen == 0):,} of {seen.size:,} joints were not seen")
    bones = None
    if (joints := next(iter(splits.values())).inputs.shape[2]) in PARENTS:
        sensor, parents = PARENTS[joints]
        tree = Adjacency((np.ones(joints - 1), (parents, range(1, joints))), (joints, joints))
        bones = tree + tree.T, f"the graph is the {sensor} skeleton, joined across time"
    return Source(splits, Poses.fit, class_names, adjacency=bones, notes=notes)


def _read_clips(path: Path, frames: int) -> dict[PurePosixPath, Clip]:
    entries = (entry for entry in walk(path) if entry.suffix in SUFFIXES)
    clips = {e.name: read_clip(e, frames) for e in itertools.islice(entries, _CLIPS_READ_ALONE)}
    if len(clips) == _CLIPS_READ_ALONE:
        import joblib

        # Parsing holds the interpreter's lock, so threads would not help.
        read = joblib.delayed(lambda name, entry: (name, read_clip(entry, frames)))
        pool = joblib.Parallel(min(joblib.cpu_count(), _MAX_PROCESSES))
        clips.update(pool(read(entry.name, entry.held()) for entry in entries))
    # For each number of joints, a clip that has it.
    sizes = {clip.poses.shape[1]: name for name, clip in clips.items() if clip.poses is not None}
    if len(sizes) > 1:
        found = ", ".join(f"{name} has {joints}" for joints, name in sorted(sizes.items())[:3])
        raise InputError(f"All clips need the same number of joints; {found}.")
    return clips


def _label(
    clips: dict[PurePosixPath, Clip], path: Path, is_training: Callable[[Clip], bool] | None
) -> tuple[dict[str, Split], list[str]]:
    """The clips' own labels are the classes, unless they lack them or folders name them better."""
    folders = {name.parent.name for name in clips}
    pairs = {(name.parent.name, clip.label) for name, clip in clips.items()}
    are_classes = 1 < len(folders) == len(pairs) == len({label for _, label in pairs})
    if not is_training and (are_classes or any(label is None for _, label in pairs)):
        _refuse_stray_gap(clips, path)
        splits, class_names = by_class_folder(clips, path)
    else:
        _refuse_two_spellings(clips, path)
        members: dict[str, dict[PurePosixPath, Clip]] = collections.defaultdict(dict)
        for name, clip in clips.items():
            if is_training and not clip.subject:
                raise InputError(
                    f"{path}: {name} is not named as the publisher's clips are. For clips of "
                    "your own, use --config=custom:skeletons."
                )
            by_protocol = is_training and ("train" if is_training(clip) else "test")
            members[by_protocol or split_named(name.parent.name) or "train"][name] = clip
        splits = {key: in_order(chosen) for key, chosen in members.items()}
        splits = {
            k: s._replace(targets=objects([c.label for c in s.inputs])) for k, s in splits.items()
        }
        class_names = sorted({clip.label or "" for clip in clips.values()}, key=natural_order)

    for key, split in splits.items():
        subjects = np.array([clip.subject for clip in split.inputs])
        # Too few people would leave a hold-out far from its intended size.
        groups = subjects if subjects.all() and len(set(subjects)) >= 5 else None
        poses = np.stack([clip.poses for clip in split.inputs])
        splits[key] = split._replace(inputs=poses, groups=groups)
    return splits, class_names


def _refuse_stray_gap(clips: dict[PurePosixPath, Clip], path: Path) -> None:
    """One clip without a label must not make classes of folders that each hold several."""
    pairs = {(name.parent, clip.label) for name, clip in clips.items() if clip.label}
    if len(pairs) > len({folder for folder, _ in pairs}):
        for name, clip in clips.items():
            if not clip.label:
                raise InputError(f"{path}: {name} has no label, though other clips have theirs.")


def _refuse_two_spellings(clips: dict[PurePosixPath, Clip], path: Path) -> None:
    examples = {clip.label: name for name, clip in clips.items() if clip.label}
    if clash := two_spellings(examples):
        label, other = clash
        raise InputError(
            f"{path}: {examples[label]} has the label {label!r}, and {examples[other]} has "
            f"{other!r}. Spell them alike."
        )


def _resample_all(clips: Any, frames: int, what: str) -> list[Any]:
    return [resample(clip, frames, f"{what} {number}") for number, clip in enumerate(clips)]
