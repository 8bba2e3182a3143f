"""Downloads a published data set through tensorflow-datasets, without TensorFlow."""

import os
import queue
import tempfile
import threading
from pathlib import Path
from typing import Any

from sacnn.data.published import Publication
from sacnn.errors import InputError

PATIENCE_SECONDS = 8.0


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sacnn"


def download(name: str, publication: Publication) -> Path:
    """The folder of a data set's files. It exists only once all have passed their checks."""
    folder = cache_folder() / name
    if folder.exists():
        return folder

    # TFDS supplies addresses, checksums and the transfer. Preparing the data would need TensorFlow.
    import tensorflow_datasets as tfds

    folder.parent.mkdir(parents=True, exist_ok=True)
    url_infos = published_urls(name)
    print(f"Downloading {name} ({sum(info.size for info in url_infos.values())}) to {folder}")
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{name}-") as scratch:
        downloads, unpacked = Path(scratch, "downloads"), Path(scratch, "unpacked")
        try:
            _check_reachable(next(iter(url_infos)))
            manager = tfds.download.DownloadManager(
                download_dir=downloads, url_infos=url_infos, force_checksums_validation=True
            )
            for url, file in manager.download({url: url for url in url_infos}).items():
                Path(file).rename(downloads / url_infos[url].filename)
        except (OSError, tfds.download.DownloadError) as error:
            raise _failure(name, url_infos, type(error).__name__) from error
        except tfds.core.download.download_manager.NonMatchingChecksumError as error:
            raise _failure(name, url_infos, "wrong checksum") from error

        # Keep only what is read: nine tenths of STL-10's archive is unlabelled images.
        unpacked.mkdir()
        for file_name, data in publication.find(downloads).items():
            (unpacked / file_name).write_bytes(data)
        if not folder.exists():  # Another run may have finished first.
            unpacked.rename(folder)
    return folder


def published_urls(name: str) -> dict[str, Any]:
    """Each address's size, checksum and file name. A builder's class, unlike an instance, does
    not look for metadata on Google Cloud Storage."""
    import tensorflow_datasets as tfds

    return tfds.builder_cls(name).url_infos


def _check_reachable(url: str) -> None:
    """Raises `OSError` soon when offline, where TFDS would retry for minutes."""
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


def _failure(name: str, url_infos: dict[str, Any], cause: str) -> InputError:
    return InputError(
        f"Cannot download {name} ({cause}). If this machine is offline, fetch "
        f"{' '.join(url_infos)} elsewhere, and give the file or its folder with "
        "--config.data.path=PATH."
    )
