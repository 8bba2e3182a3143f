import os
import random
import tarfile
import zipfile

import pytest

from sacnn.data.formats.files import walk
from sacnn.errors import InputError
from tests.data.samples import raw, write_files, write_tar

FILES = {f"cat/{number}": random.Random(number).randbytes(100) for number in range(3)}


def contents(path):
    return {str(entry.name): entry.read() for entry in walk(path)}


@pytest.mark.parametrize("naming", ["./cat/", "../../cat/", "/cat/", "cat\\"])
def test_names_as_zip_tools_write_them(naming, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ZIP", "w") as archive:
        archive.writestr(naming, "")
        for name, content in FILES.items():
            archive.writestr(name.replace("cat/", naming), content)
    assert contents(tmp_path / "a.ZIP") == FILES


@pytest.mark.parametrize(
    "damage",
    [
        lambda tar: tar[:1024],
        lambda tar: tar[:1100],
        lambda tar: tar[:1024] + b"x" + tar[1025:],
        lambda tar: tar + tar,
    ],
    ids=["cut between files", "cut in a header", "a bad header", "two joined"],
)
def test_a_tar_does_not_end_early_in_silence(damage, tmp_path):
    path = write_tar(tmp_path / "a.tar", FILES)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"a\.tar: it (is damaged or cut short|goes on after)"):
        contents(path)


def test_a_compressed_tar_must_match_its_checksum(tmp_path):
    content = random.Random(0).randbytes(50_000)  # Stored as it is, since it does not compress.
    path = write_tar(tmp_path / "a.tar.gz", {"a": content})
    path.write_bytes(path.read_bytes().replace(content[30_000:30_008], bytes(8)))
    with pytest.raises(InputError, match=r"a\.tar\.gz: CRC check failed"):
        contents(path)


@pytest.mark.parametrize("target", ["link", "{}/secret", "../secret"])
def test_a_link_in_a_tar_leads_neither_round_nor_outside(target, tmp_path):
    write_files(tmp_path, {"secret": b"", "inner/secret": b""})
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, target.format(tmp_path)
    with tarfile.open(tmp_path / "inner/a.tar", "w") as tar:
        tar.addfile(link)
    with pytest.raises(InputError, match="Cannot read link"):
        contents(tmp_path / "inner/a.tar")


def test_a_pipe_is_passed_over_and_a_bad_link_is_named(tmp_path):
    os.mkfifo(write_files(tmp_path, FILES) / "cat/pipe")
    assert contents(tmp_path) == FILES
    for target in ("nowhere", "link"):
        (tmp_path / "link").symlink_to(target)
        with pytest.raises(InputError, match=r"Cannot read .*link'"):
            contents(tmp_path)
        (tmp_path / "link").unlink()


@pytest.mark.parametrize("kind", ["images", "skeletons"])
def test_it_says_that_inner_archives_are_not_opened(kind, tmp_path):
    inner = write_tar(tmp_path / "train.tar", {"cat/a.png": b"", "cat/a.json": b""})
    with pytest.raises(InputError, match="Archives inside it are not opened"):
        raw(kind, write_tar(tmp_path / "all.tar", {inner.name: inner.read_bytes()}))
