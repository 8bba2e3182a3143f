"""Downloads the public data sets. A data set's folder exists only once all of it is checked."""

import contextlib
import http.client
import os
import queue
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sacnn.data.formats.files import walk
from sacnn.data.formats.published import Publication
from sacnn.errors import InputError

PATIENCE_SECONDS = 8.0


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
    folder, addresses = cache_folder() / name, ADDRESSES[name]
    if not folder.exists():
        from sklearn.datasets import fetch_file

        with _staged(folder, [address.url for address in addresses]) as staging:
            for url, file_name, sha256 in addresses:
                file = fetch_file(url, staging, file_name, sha256)
                # With no checksum it must at least be an archive whose members pass their own.
                if sha256 is None and len([entry.read() for entry in walk(file)]) < 2:
                    raise OSError("not an archive")
    return folder / addresses[0].name if len(addresses) == 1 else folder


def through_tfds(name: str, publication: Publication) -> Path:
    """The folder of an image set's files.

    TFDS supplies addresses, checksums and the transfer. Preparing the data would need TensorFlow.
    """
    if (folder := cache_folder() / name).exists():
        return folder
    import tensorflow_datasets as tfds

    url_infos = published_urls(name)
    mismatch = tfds.core.download.download_manager.NonMatchingChecksumError
    with _staged(folder, list(url_infos), tfds.download.DownloadError, mismatch) as staging:
        downloads = staging.with_name("downloads")
        manager = tfds.download.DownloadManager(
            download_dir=downloads, url_infos=url_infos, force_checksums_validation=True
        )
        for url, file in manager.download({url: url for url in url_infos}).items():
            Path(file).rename(downloads / url_infos[url].filename)
        # Keep only what is read: nine tenths of STL-10's archive is unlabelled images.
        for file_name, data in publication.find(downloads).items():
            (staging / file_name).write_bytes(data)
    return folder


def published_urls(name: str) -> dict[str, Any]:
    """Each address's size, checksum and file name. A builder's class, unlike an instance, does
    not look for metadata on Google Cloud Storage."""
    import tensorflow_datasets as tfds

    return tfds.builder_cls(name).url_infos


@contextlib.contextmanager
def _staged(folder: Path, urls: list[str], *errors: type[Exception]) -> Iterator[Path]:
    """Gives an empty folder to download to, which becomes `folder` if nothing goes wrong."""
    print(f"Downloading {folder.name} to {folder}", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    failures = (OSError, InputError, http.client.HTTPException) + errors  # noqa: RUF005
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}-") as scratch:
        staging = Path(scratch, "files")
        staging.mkdir()
        try:
            _check_reachable(urls[0])
            yield staging
        except failures as error:
            cause = "wrong checksum" if "checksum" in repr(error).lower() else type(error).__name__
            raise InputError(
                f"Cannot download {folder.name} ({cause}). If this machine is offline, fetch "
                f"{' '.join(urls)} elsewhere, and give the file or its folder with "
                "--config.data.path=PATH."
            ) from error
        if not folder.exists():  # Another run may have finished first.
            staging.rename(folder)


def _check_reachable(url: str) -> None:
    """Raises `OSError` soon when offline, where a download would retry for minutes."""
    import requests

    outcome: queue.Queue[OSError | None] = queue.Queue()

    def ask() -> None:
        try:
            requests.head(url, timeout=PATIENCE_SECONDS)
            outcome.put(None)
        except OSError as error:
            outcome.put(error)

    # The timeout of `requests` does not cover looking up the name, so a thread does the waiting.
    threading.Thread(target=ask, daemon=True).start()
    try:
        error = outcome.get(timeout=PATIENCE_SECONDS)
    except queue.Empty:
        error = TimeoutError()
    if error:
        raise error
