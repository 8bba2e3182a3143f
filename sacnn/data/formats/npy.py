"""NumPy's `.npy` and `.npz` files. Pickled arrays are never read."""

import io
import math
import re
import sys
import zipfile
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from sacnn.data.formats.archives import Allowance, zip_members
from sacnn.data.formats.files import Entry, reading
from sacnn.errors import InputError

_HEADER_BYTES = 2**14  # NumPy refuses a longer one, but only after reading it.


def read_arrays(entry: Entry, wanted: str = ".*") -> dict[str, np.ndarray]:
    """The arrays whose names match `wanted`, by lower-case name. That of an `.npy` file is x."""
    source = entry.held() if entry.is_gzipped else entry
    with reading(entry.name, MemoryError), source.stored() as (file, size):
        if file.read(2) != b"PK":
            return {"x": _read_array(file, size, entry.name)}
        arrays, archive = {}, zipfile.ZipFile(file)
        for member in zip_members(archive, Allowance(entry.name, size)):
            key = member.filename.removesuffix(".npy")
            name = PurePosixPath(member.filename)
            is_stray = name.suffix not in (".npy", "") or name.name.startswith("._")
            if is_stray or not re.fullmatch(wanted, key, re.IGNORECASE):
                continue
            if key.lower() in arrays:
                raise InputError(f"{entry.name} holds two arrays called {key.lower()}.")
            with archive.open(member) as stream:
                arrays[key.lower()] = _read_array(stream, member.file_size, f"{entry.name}: {key}")
        return arrays


def _read_array(file: Any, size: int, where: object) -> np.ndarray:
    """NumPy allocates what a header asks for, so that is first compared with the file's size."""
    file.seek(0)
    header = io.BytesIO(file.read(_HEADER_BYTES))
    try:
        if np.lib.format.read_magic(header) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(header)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(header)
    except Exception:  # The header is Python source, and fails in as many ways.
        raise InputError(f"{where} is not a whole file as numpy.save or savez writes.") from None
    if dtype.hasobject:
        raise InputError(
            f"{where} holds pickled objects, which are never read. "
            "Save it with .astype(str) or .astype(float)."
        )
    if math.prod(shape) * max(dtype.itemsize, 1) != size - header.tell():
        raise InputError(
            f"{where} is damaged: its header gives the shape {shape} of {dtype}, "
            f"but {size - header.tell():,} bytes follow."
        )
    file.seek(0)
    array = np.lib.format.read_array(file, allow_pickle=False)
    if dtype.kind == "U":
        codes = array.ravel().view(f"{dtype.byteorder}u4")
        if codes.max(initial=0) > sys.maxunicode:
            raise InputError(f"{where} is damaged: its text is not Unicode.")
    return array
