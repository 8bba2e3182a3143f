"""Downloads go through the real libraries, from a server on loopback."""

import concurrent.futures
import gzip
import hashlib
import http.server
import importlib.metadata
import resource
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from sacnn.data import download
from sacnn.data.catalogue import PUBLICATIONS
from sacnn.errors import InputError, WriteError
from tests.data.samples import PUBLISHED, assert_holds, load, mnist, write_files, write_tar

OFFICIAL = download.published_addresses


class Handler(http.server.BaseHTTPRequestHandler):
    """Sends a file, or whatever `server.send` makes of it."""

    def do_HEAD(self):
        answer(self, b"")

    def do_GET(self):
        self.server.requests += 1
        self.server.send(self, (self.server.root / self.path[1:]).read_bytes())

    def log_message(self, *args):
        pass


def answer(handler, content, status=200, **headers):
    handler.send_response(status)
    for name, value in headers.items():
        handler.send_header(f"Content-{name}", value)
    handler.end_headers()
    handler.wfile.write(content)


def stall(handler, content):
    answer(handler, content[:100], length=len(content))
    handler.server.stalled.set()
    handler.server.released.wait(30)


@pytest.fixture
def server(tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.root, server.send, server.requests = tmp_path / "server", answer, 0
    server.stalled, server.released = threading.Event(), threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def publish(server, monkeypatch):
    """Serves a small data set under the file names that TFDS expects of the real one."""
    root = server.root

    def publish(name, port=server.server_port, wrapper="inner", sample=None):
        data, files = sample or PUBLISHED[name]()
        if archive := PUBLICATIONS[name].archive:
            write_tar(root / archive, {f"{wrapper}/{key}": value for key, value in files.items()})
        else:
            write_files(root, {f"{key}.gz": gzip.compress(value) for key, value in files.items()})
        addresses = [
            download.Address(
                f"http://127.0.0.1:{port}/{file}",
                file,
                hashlib.sha256((root / file).read_bytes()).hexdigest(),
            )
            for _, file, _ in OFFICIAL(name)
        ]
        monkeypatch.setattr(download, "published_addresses", lambda _: addresses)
        return data, root

    return publish


def cached():
    return [path.name for path in download.cache_folder().iterdir() if path.suffix != ".lock"]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_download_needs_no_tensorflow_and_happens_once(name, publish):
    data, root = publish(name)
    assert_holds(load(name, ""), data)
    assert "tensorflow" not in sys.modules
    shutil.rmtree(root)
    assert_holds(load(name, ""), data)


def undeclared_modules():
    """What is installed here, but would not be after installing only requirements.txt."""
    lines = (Path(__file__).parents[2] / "requirements.txt").read_text().splitlines()
    waiting = [Requirement(line) for line in lines if line and not line.startswith("#")]
    seen = set()
    while waiting:
        package = importlib.metadata.distribution((requirement := waiting.pop()).name)
        for extra in {"", *requirement.extras}:
            if (package.name, extra) not in seen:
                seen.add((package.name, extra))
                needs = map(Requirement, package.requires or [])
                waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    declared = {"sacnn", *(name for name, _ in seen)}
    owners = importlib.metadata.packages_distributions()
    return {module for module, names in owners.items() if declared.isdisjoint(names)}


def test_two_images_need_only_the_declared_packages_and_no_tensorflow(publish):
    one = np.ones((1, 4, 3, 1), np.uint8), np.zeros(1, np.uint8)
    publish("mnist", sample=mnist({"train": one, "test": one}))
    script = f"""
import sys
from importlib.machinery import PathFinder

def stay_on_loopback(event, args):
    assert event != "socket.getaddrinfo" or args[0] == "127.0.0.1"

sys.addaudithook(stay_on_loopback)
absent, find = {undeclared_modules() | {"tensorflow"}}, PathFinder.find_spec
PathFinder.find_spec = lambda name, *args: None if name in absent else find(name, *args)
from sacnn.config import load_config
from sacnn.data import catalogue, download
from sacnn.data.download import Address

assert len(download.published_addresses("mnist")) == 4
download.published_addresses = lambda name: {download.published_addresses("mnist")}
splits = catalogue.read_source(load_config("mnist").data, 0).splits
assert [split.size for split in splits.values()] == [1, 1]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", PUBLISHED)
def test_tfds_has_a_checksum_for_each_file(name):
    publication, addresses = PUBLICATIONS[name], OFFICIAL(name)
    names = [publication.archive] if publication.archive else publication.required
    assert {a.name.removesuffix(".gz") for a in addresses} == {n.removesuffix(".gz") for n in names}
    assert all(len(address.sha256) == 64 for address in addresses)


@pytest.mark.parametrize(
    "send, cause",
    [
        (lambda h, content: answer(h, content[:-9], length=len(content)), "broke off"),
        (lambda h, content: answer(h, content[:-9]), "wrong checksum"),
        (lambda h, content: answer(h, content[::-1]), "wrong checksum"),
        (lambda h, content: answer(h, b"<html>Sign in</html>"), "wrong checksum"),
        (lambda h, content: answer(h, b"<html>Gone</html>", 404), "HTTP status 404"),
        (lambda h, content: answer(h, content * 3), "over the limit"),
        (stall, "broke off"),
    ],
    ids=["cut", "cut with no length", "wrong bytes", "login page", "404", "endless", "stalled"],
)
def test_a_broken_download_is_not_kept(send, cause, server, publish, monkeypatch):
    data, _ = publish("cifar10")
    monkeypatch.setattr(download, "MAX_BYTES", 50_000)
    server.send = send
    with monkeypatch.context() as patch:
        patch.setattr(download, "STALL_SECONDS", 0.2 if send is stall else 60)
        with pytest.raises(InputError, match=f"Cannot download cifar10 .*{cause}"):
            load("cifar10", "")
    assert not cached()
    server.send = answer
    assert_holds(load("cifar10", ""), data)


def test_a_busy_server_is_asked_again_and_its_gzip_is_left_packed(server, publish):
    data, _ = publish("cifar10")
    server.send = lambda h, content: answer(
        h, content, 503 if server.requests == 1 else 200, encoding="gzip"
    )
    assert_holds(load("cifar10", ""), data)


def test_a_failed_write_is_not_blamed_on_the_network(publish, capsys):
    data, _ = publish("cifar10")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))  # Fails as a full disk does.
    try:
        with pytest.raises(WriteError, match=r"Cannot write .*cifar10: File too large"):
            download.through_tfds("cifar10", PUBLICATIONS["cifar10"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not cached()
    assert_holds(load("cifar10", ""), data)


def test_two_runs_at_once_download_once(server, publish):
    data, _ = publish("cifar10")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for dataset in pool.map(load, ["cifar10"] * 2, [""] * 2):
            assert_holds(dataset, data)
    assert (server.requests, cached()) == (1, ["cifar10"])


def test_a_killed_download_frees_its_lock_and_is_cleared_away(server, publish):
    data, _ = publish("cifar10")
    server.send = stall
    script = f"""
from sacnn.data.download import ADDRESSES, Address, from_addresses
ADDRESSES["cifar10"] = {download.published_addresses("cifar10")}
from_addresses("cifar10")
"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        has_begun = server.stalled.wait(120)
        process.kill()
    assert has_begun and cached() == [".cifar10.partial"]
    server.send = answer
    assert_holds(load("cifar10", ""), data)
    assert cached() == ["cifar10"]


def test_a_file_that_a_cleaner_took_is_fetched_again(publish):
    data, _ = publish("cifar10")
    load("cifar10", "")
    (download.cache_folder() / "cifar10/test_batch.bin").unlink()
    assert_holds(load("cifar10", ""), data)


@pytest.mark.parametrize("wrapper", ["../../../outside", "{}/outside"])
def test_an_archive_cannot_write_outside_its_folder(wrapper, publish, tmp_path):
    data, root = publish("cifar10", wrapper=wrapper.format(tmp_path))
    assert_holds(load("cifar10", ""), data)
    folders = {path.parent for path in tmp_path.rglob("*") if path.suffix in (".bin", ".gz")}
    assert folders == {root, download.cache_folder() / "cifar10"}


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
    assert not cached()
    archive.write_bytes(content)
    assert load("news20", "", strip="").test.size == 4


@pytest.mark.parametrize(
    "name, where", [("ntu", "ntu.edu"), ("dpp4", "doi.org"), ("tf198", "authors")]
)
def test_restricted_data_says_where_to_ask(name, where):
    with pytest.raises(InputError, match=f"{where}.*Give.*--config.data.path"):
        load(name, "")
