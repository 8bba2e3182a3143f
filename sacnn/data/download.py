"""Downloads the public data sets. A data set's folder exists only once all of it is checked."""

import hashlib
import os
import queue
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sacnn.data.formats.files import walk
from sacnn.data.formats.published import Publication
from sacnn.errors import InputError
from sacnn.output import write_output, writing

PATIENCE_SECONDS = 8.0
STALL_SECONDS = 60.0
MAX_BYTES = 2**32


class Address(NamedTuple):
    """Where a file is, what to call it, and its SHA-256 if one is known."""

    url: str
    name: str
    sha256: str | None


_GITHUB = "https://raw.githubusercontent.com"
_TAXI = f"{_GITHUB}/Evens1sen/Deep-NYC-Taxi-Bike/097aa2d8177392339b089ed940c6ccc2d469dd97"
ADDRESSES = {
    "news20": [
        Address(
            "https://ndownloader.figshare.com/files/5975967",
            "20news-bydate.tar.gz",
            "8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610",
        )
    ],
    "reuters": [
        Address(
            "https://kdd.ics.uci.edu/databases/reuters21578/reuters21578.tar.gz",
            "reuters21578.tar.gz",
            "3bae43c9b14e387f76a61b6d82bf98a4fb5d3ef99ef7e7075ff2ccbcf59f9d30",
        )
    ],
    "nucla": [
        Address("https://www.dropbox.com/s/10pcm4pksjy6mkq/all_sqe.zip?dl=1", "all_sqe.zip", None)
    ],
    "metab": [
        Address(
            f"{_GITHUB}/Merck/DeepNeuralNet-QSAR/73fefc6813a0d495844364ff58c1615b48921b61"
            "/data_sparse_single.zip",
            "metab.zip",
            "9d45e53a5f48b2b7715247d1713c357ee84f50dc357ac4b49cf94bf94aa1dab7",
        )
    ],
    "nyc_taxi": [
        Address(
            f"{_TAXI}/data-NYCTaxi/30min/201901-202012-NYCtaxi-inflow.npz",
            "inflow.npz",
            "6fb7b9720ac4548fb63b05b0023236469ae7c16ae8491044cff701fb7d7659bb",
        ),
        Address(
            f"{_TAXI}/data-NYCTaxi/30min/201901-202012-NYCtaxi-outflow.npz",
            "outflow.npz",
            "233b1e11e53c86acd7233f7960bb4301780ba2ca92ff6275dabf31d6712036e3",
        ),
        Address(
            f"{_TAXI}/data-NYCZones/adjmatrix/W_adj_matrix.csv",
            "adjacency.csv",
            "1822444cccf3545b6d2b410c0f36071f495a5f5ba6e65020f15f07359a60f9a9",
        ),
    ],
}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sacnn"


def from_addresses(name: str) -> Path:
    """The archive, or the folder of files, that `ADDRESSES` lists."""
    names = [address.name for address in ADDRESSES[name]]
    folder = _cached(name, names, lambda staging: _download(name, ADDRESSES[name], staging))
    return folder / names[0] if len(names) == 1 else folder


def through_tfds(name: str, publication: Publication) -> Path:
    """The folder of an image set's files.

    TFDS supplies the addresses and checksums. Its own transfer has no timeout, and preparing the
    data would need TensorFlow.
    """

    def fill(staging: Path) -> None:
        (downloads := staging.with_name("downloads")).mkdir()
        _download(name, published_addresses(name), downloads)
        # Keep only what is read: nine tenths of STL-10's archive is unlabelled images.
        for file_name, data in publication.find(downloads).items():
            write_output(staging / file_name, data)

    return _cached(name, publication.required, fill)


def published_addresses(name: str) -> list[Address]:
    """A builder's class, unlike an instance, does not look for metadata on Google Cloud Storage."""
    import tensorflow_datasets as tfds

    infos = tfds.builder_cls(name).url_infos
    return [Address(url, info.filename, info.checksum) for url, info in infos.items()]


def _cached(name: str, files: Iterable[str], fill: Callable[[Path], None]) -> Path:
    """The data set's folder. If it lacks any of its files, `fill` puts them in an empty one."""
    folder = cache_folder() / name
    paths = [folder / file for file in files]
    if all(map(Path.exists, paths)):
        return folder
    import filelock

    print(f"Downloading {name} to {folder}", file=sys.stderr)
    scratch = folder.with_name(f".{name}.partial")
    with writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder.with_name(f".{name}.lock")):
            if all(map(Path.exists, paths)):  # Another run had the lock.
                return folder
            shutil.rmtree(scratch, ignore_errors=True)  # A run that was killed left it.
            try:
                (staging := scratch / "files").mkdir(parents=True)
                fill(staging)
                if folder.exists():
                    for file in staging.iterdir():
                        file.replace(folder / file.name)
                else:
                    staging.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


class _TransferError(Exception):
    """The server's fault or the network's, which an `OSError` would not tell from the disk's."""


def _download(name: str, addresses: list[Address], folder: Path) -> None:
    try:
        _check_reachable(addresses[0].url)
        for address in addresses:
            _save(address, folder / address.name)
    except _TransferError as error:
        urls = " ".join(address.url for address in addresses)
        raise InputError(
            f"Cannot download {name} ({error}). Try again, or fetch {urls} elsewhere, and give "
            "the file or its folder with --config.data.path=PATH."
        ) from error


def _save(address: Address, path: Path) -> None:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for chunk in _chunks(address.url):
            digest.update(chunk)
            file.write(chunk)
            if file.tell() > MAX_BYTES:
                raise _TransferError(f"over the limit of {MAX_BYTES:,} bytes")
        file.flush()
        os.fsync(file.fileno())
    if address.sha256 is None and not _is_sound_archive(path):
        raise _TransferError("not a whole archive")
    if address.sha256 not in (None, digest.hexdigest()):
        raise _TransferError("wrong checksum")


def _is_sound_archive(path: Path) -> bool:
    """Reading a member checks it against its own checksum."""
    try:
        return sum(bool(entry.read()) for entry in walk(path)) > 1
    except InputError:
        return False


def _chunks(url: str) -> Iterator[bytes]:
    """The bytes as they are sent: some servers call a `.gz` file an encoding, to be undone."""
    import requests
    import urllib3
    from tqdm import tqdm

    retry = urllib3.Retry(3, read=False, status_forcelist=(500, 502, 503, 504), backoff_factor=0.2)
    headers, timeout = {"Accept-Encoding": "identity"}, (PATIENCE_SECONDS, STALL_SECONDS)
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            with session.get(url, headers=headers, stream=True, timeout=timeout) as response:
                if not response.ok:
                    raise _TransferError(f"HTTP status {response.status_code}")
                size = response.raw.length_remaining
                with tqdm(total=size, unit="B", unit_scale=True, leave=False, disable=None) as bar:
                    for chunk in response.raw.stream(2**16, decode_content=False):
                        bar.update(len(chunk))
                        yield chunk
    except urllib3.exceptions.HTTPError as error:
        raise _TransferError("the transfer broke off") from error
    except OSError as error:
        raise _TransferError(type(error).__name__) from error


def _check_reachable(url: str) -> None:
    """Fails soon when offline. The timeout of `requests` does not cover looking up the name."""
    import requests

    outcome: queue.Queue[str] = queue.Queue()

    def ask() -> None:
        try:
            requests.head(url, timeout=PATIENCE_SECONDS)
            outcome.put("")
        except OSError as error:
            outcome.put(type(error).__name__)

    threading.Thread(target=ask, daemon=True).start()
    try:
        problem = outcome.get(timeout=PATIENCE_SECONDS)
    except queue.Empty:
        problem = "no answer"
    if problem:
        raise _TransferError(problem)
