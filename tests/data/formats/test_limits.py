"""Files that are small, and would unpack to something huge or claim to."""

import contextlib
import gzip
import io
import struct
import tarfile
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from sacnn.data.formats import archives, binary, files, pictures
from sacnn.data.formats.files import single_file, walk
from sacnn.data.formats.npy import read_arrays
from sacnn.data.formats.ntu import parse_skeleton
from sacnn.errors import InputError
from tests.data.samples import skeleton_text, write_files, write_images

MIB = 2**20
ZEROS = gzip.compress(bytes(MIB))  # Gzip files can be joined.


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 32 * MIB)
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 48 * MIB)


@contextlib.contextmanager
def refused(message, peak=12 * MIB):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            yield
        assert tracemalloc.get_traced_memory()[1] < peak
    finally:
        tracemalloc.stop()


def read_all(path):
    return [entry.read() for entry in walk(path)]


def tar_header(name, size, kind=tarfile.REGTYPE, target=""):
    member = tarfile.TarInfo(name)
    member.size, member.type, member.linkname = size, kind, target
    return gzip.compress(member.tobuf())


def write_zeros(path, sizes):
    """An archive with files of so many MiB."""
    if path.suffix == ".tgz":
        members = [tar_header(f"{n}", size * MIB) + ZEROS * size for n, size in enumerate(sizes)]
        path.write_bytes(b"".join(members) + gzip.compress(bytes(1024)))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for number, size in enumerate(sizes):
                archive.writestr(f"{number}.npy", bytes(size * MIB))
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
@pytest.mark.parametrize("sizes, limit", [([33], "33,554,432"), ([2] * 25, "50,331,648")])
def test_archives_that_unpack_past_a_limit(name, sizes, limit, tmp_path, low_limits):
    path = write_zeros(tmp_path / name, sizes)
    with refused(f"over the limit of {limit} bytes"):
        read_all(path)


def test_an_npz_that_unpacks_past_the_limit(tmp_path, low_limits):
    path = write_zeros(tmp_path / "a.npz", [49])
    with refused(r"a\.npz unpacks to over the limit"):
        read_arrays(single_file(path))


def test_gzipped_files_count_alone_and_together(tmp_path, low_limits):
    write_files(tmp_path, {"one/a.csv.gz": ZEROS * 33, "two/a.gz": ZEROS * 30})
    with refused(r"a\.csv\.gz is over the limit"):
        read_all(tmp_path / "one/a.csv.gz")
    assert read_all(tmp_path / "two") == [bytes(30 * MIB)]
    write_files(tmp_path, {"two/b.gz": ZEROS * 30})
    with pytest.raises(InputError, match="two unpacks to over the limit"):
        read_all(tmp_path / "two")


def test_links_in_a_tar_count_for_what_they_give(tmp_path, low_limits):
    links = [tar_header(f"{number}", 0, tarfile.LNKTYPE, "a") for number in range(50)]
    parts = [tar_header("a", MIB), ZEROS, *links, gzip.compress(bytes(1024))]
    write_files(tmp_path, {"a.tgz": b"".join(parts)})
    with pytest.raises(InputError, match="unpacks to over the limit"):
        read_all(tmp_path / "a.tgz")


def test_an_archive_within_the_limits_is_read_however_well_it_packs(tmp_path, low_limits):
    assert read_all(write_zeros(tmp_path / "a.tgz", [1, 2, 1])) == [
        bytes(size * MIB) for size in (1, 2, 1)
    ]


def test_an_uncompressed_archive_may_be_as_large_as_imagenets(tmp_path):
    with (tmp_path / "a.tar").open("wb") as file:  # Sparse, so it takes no room.
        for number in range(140):
            file.write(gzip.decompress(tar_header(f"{number}", 2**30)))
            file.seek(2**30, io.SEEK_CUR)
        file.write(bytes(1024))
    assert len([*walk(tmp_path / "a.tar")]) == 140
    (tmp_path / "a.tar").unlink()


def test_a_tar_header_that_is_itself_huge(tmp_path):
    write_files(tmp_path, {"a.tgz": tar_header("a", 64 * MIB, tarfile.XHDTYPE) + ZEROS * 64})
    with refused("not a whole tar"):
        read_all(tmp_path / "a.tgz")


def npy_header(shape, dtype="<f4"):
    header = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        npy_header((2**28,)) + bytes(8),
        npy_header((1,)) + bytes(8),
        npy_header((2**40,), "<U0"),
        npy_header((2**62, 4)),
        b"\x93NUMPY\x02\x00\xff\xff\xff\x7f",
    ],
    ids=["longer", "shorter", "of nothing", "overflowing", "its own length"],
)
def test_an_npy_header_that_lies(content, tmp_path):
    with zipfile.ZipFile(write_files(tmp_path, {"a.npy": content}) / "a.npz", "w") as archive:
        archive.writestr("x.npy", content)
    for name in ("a.npy", "a.npz"):
        with refused(f"{name}.* is (damaged|not a whole file)", MIB):
            read_arrays(single_file(tmp_path / name))


def test_a_zip_that_lies_along_with_its_array(tmp_path):
    header = npy_header((2**28,))
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", header + bytes(2**15))
        archive.getinfo("x.npy").file_size = len(header) + 2**30
    with refused(r"too small to hold x\.npy", MIB):
        read_arrays(single_file(tmp_path / "a.npz"))


def test_a_zip_that_hides_its_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", bytes(16 * MIB))
        archive.getinfo("a").file_size = 10
    with refused("Cannot read a: Bad CRC", 4 * MIB):
        read_all(tmp_path / "a.zip")


def test_idx_and_skeleton_counts_that_lie():
    with refused("x is damaged", MIB):
        binary.read_idx({"x": struct.pack(">4I", 2051, 2**20, 28, 28)}, ("x", "y"), [])
    with refused("ends early", MIB):
        parse_skeleton("1\n1\nbody\n999999999\n", "a")
    text = skeleton_text([{1: [(1, 1, 1)] * 5000}, *[{}] * 5000])
    with refused("over the limit", 4 * MIB):
        parse_skeleton(text, "a")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    "side, message", [(13_000, "too small to hold"), (14_000, "limit of 178,956,970 pixels")]
)
def test_a_png_header_that_lies(side, message, tmp_path):
    content = (write_images(tmp_path, ["a.png"]) / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">2I", side, side) + content[24:29]
    changed = content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    blocks = Image.core.get_stats()["new_count"]  # Pillow's memory is not traced.
    with refused(f"a.png: it is .*{message}"):
        pictures.read_pictures(walk(write_files(tmp_path, {"a.png": changed})), 4, grey=False)
    assert Image.core.get_stats()["new_count"] == blocks
    assert pictures.MAX_PIXELS == 2 * Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("name, layout", [("a.jpg", ">2H"), ("a.gif", "<2H")])
def test_other_image_headers_that_lie(name, layout, tmp_path):
    Image.new("L", (99, 99)).save(path := tmp_path / name)
    sizes = (struct.pack(layout, side, side) for side in (99, 9000))
    path.write_bytes(path.read_bytes().replace(*sizes))
    with refused("too small to hold 9000×9000"):
        pictures.read_pictures(walk(path), 4, grey=False)


def test_images_that_decode_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_BYTES", 4 * 4 * 3 * 2)
    assert pictures.read_pictures(walk(write_images(tmp_path, ["1.png", "2.png"])), 4, grey=False)
    with refused("Lower data.image_size"):
        pictures.read_pictures(walk(write_images(tmp_path, ["3.png"])), 4, grey=False)
