"""Downloads go through the real libraries, from a server on loopback."""

import functools
import gzip
import hashlib
import http.server
import shutil
import socket
import sys
import threading

import pytest
import tensorflow_datasets as tfds

from sacnn.data import download
from sacnn.data.catalogue import PUBLICATIONS
from sacnn.errors import InputError
from tests.data.samples import PUBLISHED, assert_holds, load, write_files

OFFICIAL_URLS = download.published_urls


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "server")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def publish(server, tmp_path, monkeypatch):
    """Serves a small data set under the file names that TFDS expects of the real one."""
    root = tmp_path / "server"

    def publish(name, port=server.server_port):
        data, files = PUBLISHED[name]()
        if archive := PUBLICATIONS[name].archive:
            inner = write_files(tmp_path / "inner", files)
            shutil.make_archive(root / archive.removesuffix(".tar.gz"), "gztar", inner)
        else:
            write_files(root, {f"{key}.gz": gzip.compress(value) for key, value in files.items()})
        infos = {}
        for official in OFFICIAL_URLS(name).values():
            content = (root / official.filename).read_bytes()
            infos[f"http://127.0.0.1:{port}/{official.filename}"] = type(official)(
                tfds.core.utils.Size(len(content)),
                hashlib.sha256(content).hexdigest(),
                official.filename,
            )
        monkeypatch.setattr(download, "published_urls", lambda _: infos)
        return data, root

    return publish


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_download_needs_no_tensorflow_and_happens_once(name, publish):
    data, root = publish(name)
    assert_holds(load(name, ""), data)
    assert "tensorflow" not in sys.modules
    shutil.rmtree(root)
    assert_holds(load(name, ""), data)


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(b"<html>"), lambda f: f.unlink()])
def test_a_broken_download_leaves_nothing_behind(damage, publish):
    _, root = publish("cifar10")
    damage(root / "cifar-10-binary.tar.gz")
    with pytest.raises(InputError, match="Cannot download cifar10"):
        load("cifar10", "")
    assert not any(download.cache_folder().iterdir())


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "never answered"])
def test_offline_it_says_how_to_give_a_path(listening, publish, monkeypatch):
    monkeypatch.setattr(download, "PATIENCE_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        publish("mnist", port=silent.getsockname()[1])
        with pytest.raises(InputError, match=r"--config\.data\.path=PATH"):
            load("mnist", "")


@pytest.mark.parametrize("checked", [True, False], ids=["checksum", "no checksum"])
def test_an_archive_at_an_address_is_kept_only_if_whole(checked, server, tmp_path, monkeypatch):
    messages = {
        f"{s}/{c}/{n}": b"some words" for s in ("train", "test") for c in "ab" for n in "12"
    }
    inner = write_files(tmp_path / "inner", messages)
    archive = tmp_path / shutil.make_archive(tmp_path / "server/news", "zip", inner)
    content = archive.read_bytes()
    sha256 = hashlib.sha256(content).hexdigest() if checked else None
    address = download.Address(f"http://127.0.0.1:{server.server_port}/news.zip", "n.zip", sha256)
    monkeypatch.setitem(download.ADDRESSES, "news20", [address])

    archive.write_bytes(content[:-30])
    with pytest.raises(InputError, match="Cannot download news20"):
        load("news20", "")
    assert not any(download.cache_folder().iterdir())
    archive.write_bytes(content)
    assert load("news20", "", strip="").test.size == 4


@pytest.mark.parametrize(
    "name, where", [("ntu", "ntu.edu"), ("dpp4", "doi.org"), ("tf198", "authors")]
)
def test_restricted_data_says_where_to_ask(name, where):
    with pytest.raises(InputError, match=f"{where}.*Give.*--config.data.path"):
        load(name, "")
