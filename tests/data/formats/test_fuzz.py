"""Sound files give back what was written. Damaged ones give a result, or a message with a name."""

import gzip
import io
import json
import struct
import tarfile
import zipfile
from pathlib import PurePosixPath

import hypothesis
import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from PIL import Image

from sacnn.data.catalogue import PUBLICATIONS
from sacnn.data.formats import binary, npz
from sacnn.data.formats.clips import read_clip, resample
from sacnn.data.formats.files import Entry, walk
from sacnn.data.formats.labels import numbered
from sacnn.data.formats.npy import read_arrays
from sacnn.data.formats.ntu import parse_skeleton
from sacnn.data.formats.pictures import read_pictures
from sacnn.errors import InputError
from tests.data import samples

fuzz = hypothesis.settings(max_examples=40, print_blob=False)
JUNK = [b"0", b"-1", b"9" * 12, b"1e39", b"nan", b"\n", b",", b"[", b"]", b"null", b"\xff" * 4]
CLIP = np.arange(1.0, 19).reshape(3, 2, 3)


def damaged(content):
    """The bytes with up to three edits: an overwrite, an insertion, a deletion or a cut."""

    def apply(edits):
        data = content
        for at, junk, kind in edits:
            ends = {"overwrite": at + len(junk), "insert": at, "delete": at + 9, "cut": len(data)}
            data = data[:at] + junk * (kind in ("overwrite", "insert")) + data[ends[kind] :]
        return data

    edit = st.tuples(
        st.integers(0, len(content)) | st.integers(0, min(len(content), 130)),
        st.binary(min_size=1, max_size=2) | st.sampled_from(JUNK),
        st.sampled_from(["overwrite", "overwrite", "overwrite", "insert", "delete", "cut"]),
    )
    return st.lists(edit, min_size=1, max_size=3).map(apply)


def attempt(name, read):
    try:
        return read()
    except InputError as error:
        assert name in str(error)


def entry(name, content):
    return Entry(PurePosixPath(name), lambda: io.BytesIO(content))


def saved(save, *args, **kwargs):
    save(file := io.BytesIO(), *args, **kwargs)
    return file.getvalue()


@fuzz
@hypothesis.given(hnp.arrays(np.uint8, hnp.array_shapes(min_dims=3, max_dims=3)))
def test_idx_round_trips(images):
    labels = bytes(range(len(images)))
    files = {
        "x": struct.pack(">4I", 2051, *images.shape) + bytes(images.flat),
        "y": struct.pack(">2I", 2049, len(labels)) + labels,
    }
    split = binary.read_idx(files, ("x", "y"), numbered(10))
    np.testing.assert_array_equal(split.inputs, images[..., None], strict=True)
    assert split.targets.tolist() == numbered(len(images))


@pytest.mark.parametrize("name", ["cifar10", "cifar100", "stl10"])
@fuzz
@hypothesis.given(seed=st.integers(0, 2**32), labels=st.lists(st.integers(0, 9), min_size=1))
def test_records_round_trip(name, seed, labels):
    side = 96 if name == "stl10" else 32
    x = np.random.default_rng(seed).integers(256, size=(len(labels), side, side, 3), dtype=np.uint8)
    if name == "stl10":
        files = {"x": samples.stl10_planes(x), "y": bytes(label + 1 for label in labels)}
    else:
        files = {"x": b"".join(samples.cifar_records(x, labels, b"\x13" * (name == "cifar100")))}
    classes = numbered(100 if name == "cifar100" else 10)
    split = PUBLICATIONS[name].read_split(files, tuple(files), classes)
    assert np.array_equal(split.inputs, x) and split.targets.tolist() == [*map(str, labels)]


@pytest.mark.parametrize("name", samples.PUBLISHED)
@fuzz
@hypothesis.given(data=st.data())
def test_damaged_published_files(name, data):
    publication, (_, files) = PUBLICATIONS[name], samples.PUBLISHED[name]()
    names, classes = publication.splits["test"], numbered(100 if name == "cifar100" else 10)
    file = data.draw(st.sampled_from(names))
    files[file] = data.draw(damaged(files[file]))
    if split := attempt(file, lambda: publication.read_split(files, names, classes)):
        assert split.size == len(split.targets) and {*split.targets} <= {*classes}


POSITIONS = hnp.arrays(
    np.float32,
    st.tuples(st.integers(1, 4), st.integers(1, 3), st.integers(1, 3), st.just(3)),
    elements=st.floats(-8, 8, width=32) | st.just(np.nan),
)


@fuzz
@hypothesis.given(POSITIONS, st.data())
def test_clips_round_trip(positions, data):
    present = data.draw(hnp.arrays(bool, positions.shape[:2]))
    present[0] = True
    positions[~present] = np.nan
    frames = [
        {body: joints.tolist() for body, joints in enumerate(frame) if here[body]}
        for frame, here in zip(positions, present, strict=True)
    ]
    text = samples.skeleton_text(frames)
    np.testing.assert_array_equal(parse_skeleton(text, "a"), positions)
    as_json = json.dumps({"skeletons": positions.tolist()}).encode()
    files = {"a.skeleton": text.encode(), "a.json": as_json, "a.npy": saved(np.save, positions)}
    for file in files.items():
        np.testing.assert_equal(read_clip(entry(*file), 3).poses, resample(positions, 3, "a"))


CLIPS = {
    "a.skeleton": samples.skeleton_text([{1: CLIP[0]}, {}, {1: CLIP[1], 2: CLIP[2]}]).encode(),
    "a.json": json.dumps({"label": "wave", "skeletons": CLIP.tolist()}).encode(),
    "a.npy": saved(np.save, CLIP),
    "a.npy.gz": gzip.compress(saved(np.save, CLIP), mtime=0),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", CLIPS)
@fuzz
@hypothesis.given(data=st.data())
def test_damaged_clips(name, data):
    content = data.draw(damaged(CLIPS[name]))
    if clip := attempt(name.removesuffix(".gz"), lambda: read_clip(entry(name, content), 2)):
        assert clip.poses is None or np.isfinite(clip.poses**2).all()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=6,
)


@fuzz
@hypothesis.given(VALUES, VALUES)
def test_any_json(value, label):
    for clip in (value, {"skeletons": [[[value, 1]]], "label": label}):
        attempt("a.json", lambda c=clip: read_clip(entry("a.json", json.dumps(c).encode()), 2))


@fuzz
@hypothesis.given(
    hnp.arrays(
        hnp.scalar_dtypes() | hnp.unicode_string_dtypes() | hnp.byte_string_dtypes(),
        hnp.array_shapes(min_dims=0, min_side=0, max_side=3),
    ),
    st.sampled_from("CF"),
    st.sampled_from([(1, 0), (2, 0), (3, 0)]),
)
def test_arrays_round_trip(array, order, version):
    array = np.asarray(array, order=order)
    for content in (
        saved(np.lib.format.write_array, array, version),
        saved(np.savez, x=array),
        saved(np.savez_compressed, X=array),
    ):
        np.testing.assert_array_equal(read_arrays(entry("a", content))["x"], array, strict=True)


ARRAYS = {"x_train": CLIP, "y_train": np.array(["a", "b", "a"]), "graph_train": np.ones((3, 2, 2))}


def zipped(files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


@pytest.mark.parametrize("part", ["stored", "deflated", *ARRAYS])
@fuzz
@hypothesis.given(data=st.data())
def test_a_damaged_npz(part, data):
    members = {f"{key}.npy": saved(np.save, array) for key, array in ARRAYS.items()}
    if part in ARRAYS:  # The archive's checksums would otherwise stop nearly all of it.
        members[f"{part}.npy"] = data.draw(damaged(members[f"{part}.npy"]))
        content = zipped(members)
    else:
        content = data.draw(damaged(zipped(members, getattr(zipfile, f"ZIP_{part.upper()}"))))
    attempt("a.npz", lambda: npz.to_splits(read_arrays(entry("a.npz", content)), "a.npz", True))


MEMBERS = {f"{number}": np.random.default_rng(number).bytes(300) for number in range(3)}


def archived(suffix):
    if suffix.startswith("zip"):
        return zipped(MEMBERS, {"zip": zipfile.ZIP_DEFLATED, "zipx": zipfile.ZIP_LZMA}[suffix])
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=f"w:{suffix[4:]}") as tar:
        for name, content in MEMBERS.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    content = file.getvalue()
    return content[:4] + bytes(4) + content[8:] if suffix == "tar.gz" else content[:4096]


@pytest.mark.parametrize("suffix", ["zip", "zipx", "tar", "tar.gz", "tar.xz", "tar.bz2", "tar.zst"])
@fuzz
@hypothesis.given(data=st.data())
def test_a_damaged_archive_never_loses_a_file_in_silence(suffix, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / f"fuzzed.{suffix.removesuffix('x')}"
    path.write_bytes(data.draw(damaged(archived(suffix))))
    found = attempt("Cannot read", lambda: [member.read() for member in walk(path)])
    if found is not None:
        assert len(found) == len(MEMBERS)
        # These two have no checksum of the contents.
        assert found == [*MEMBERS.values()] or suffix in ("tar", "tar.zst")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["png", "jpeg", "gif", "bmp", "tiff", "webp", "ppm"])
@fuzz
@hypothesis.given(data=st.data())
def test_damaged_images(suffix, data):
    exif, name = Image.Exif(), f"a.{suffix}"
    exif[0x0112] = 6
    image = Image.fromarray(CLIP.astype(np.uint8))
    content = data.draw(damaged(saved(image.save, suffix, exif=exif)))
    if images := attempt(name, lambda: read_pictures([entry(name, content)], 2, grey=False)):
        assert images[PurePosixPath(name)].shape == (2, 2, 3)
