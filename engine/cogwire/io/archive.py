"""State as JSON and arrays, in memory or in a versioned zip file. Nothing is pickled."""

import json
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from cogwire.errors import InputError, attach_location
from cogwire.io.atomic_write import write_atomically
from cogwire.io.schema import NonNegativeInt, Schema, decode_state, encode_state
from cogwire.io.type_tags import get_type_tag

FORMAT_VERSION = 1
MAX_ARCHIVE_BYTES = 4 << 30  # uncompressed
OBJECT_KEY = "\0"  # marks an array or a value object; no id can equal it


class SerializableValue(Protocol):
    """An immutable object that can be part of a state."""

    def to_plain(self) -> Any: ...

    @classmethod
    def from_plain(cls, data: Any) -> Self: ...


class _Header(Schema):
    format: int
    kind: str
    arrays: NonNegativeInt


@dataclass(frozen=True)
class Archive:
    """An immutable copy of a state: JSON-serializable data, arrays and `SerializableValue` objects."""

    text: str
    arrays: tuple[NDArray[Any], ...]
    value_types: frozenset[type[SerializableValue]] = frozenset()  # not saved to a file

    @classmethod
    def from_state(cls, state: Any) -> Self:
        arrays: list[NDArray[Any]] = []
        types: set[type[SerializableValue]] = set()

        def encode_object(item: Any) -> Any:
            if isinstance(item, np.generic):
                return item.item()
            if isinstance(item, np.ndarray):
                arrays.append(item.copy() if item.flags.writeable else item)
                return {OBJECT_KEY: [None, len(arrays) - 1, item.flags.writeable]}
            types.add(type(item))
            return {OBJECT_KEY: [get_type_tag(type(item)), item.to_plain(), False]}

        text = json.dumps(state, default=encode_object, separators=(",", ":"))
        return cls(text, tuple(arrays), frozenset(types))

    @property
    def size_bytes(self) -> int:
        return len(self.text) + sum(array.nbytes for array in self.arrays)

    def to_state(self, value_types: Iterable[type[SerializableValue]] = ()) -> Any:
        """Return a new copy, with tuples as lists. A loaded archive restores only `value_types`."""
        types = {get_type_tag(kind): kind for kind in (*value_types, *self.value_types)}

        def decode_object(table: Mapping[str, Any]) -> Any:
            if OBJECT_KEY not in table:
                return table
            tag, data, writeable = table[OBJECT_KEY]
            if tag is not None:
                return types[tag].from_plain(data)
            array = self.arrays[data].copy()
            array.flags.writeable = writeable
            return array

        return json.loads(self.text, object_hook=decode_object)

    def save(self, path: Path, kind: str) -> None:
        """Write a zip file of JSON and .npy members. `load` checks `kind`, which names the contents."""
        header = encode_state(_Header(FORMAT_VERSION, kind, len(self.arrays)))
        with (
            write_atomically(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr("header.json", json.dumps(header))
            archive.writestr("state.json", self.text)
            for index, array in enumerate(self.arrays):
                with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)

    @classmethod
    def load(cls, path: Path, kind: str) -> Self:
        try:
            with zipfile.ZipFile(path) as archive, attach_location(path):
                header = _read_header(archive, kind)
                members = (archive.open(f"{index}.npy") for index in range(header.arrays))
                arrays = tuple(np.load(member, allow_pickle=False) for member in members)
                return cls(archive.read("state.json").decode(), arrays)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read the file ({error.strerror}); check the path", file=path) from error
        except Exception as error:  # zipfile, zlib, json and numpy raise different types for corrupt data
            raise InputError(f"the file is not {kind}, or it is corrupt; save it again", file=path) from error


def _read_header(archive: zipfile.ZipFile, kind: str) -> _Header:
    if (size := sum(member.file_size for member in archive.infolist())) > MAX_ARCHIVE_BYTES:
        raise InputError(f"it decompresses to {size:,} bytes, over {MAX_ARCHIVE_BYTES >> 30} GiB; save less")
    data = json.loads(archive.read("header.json"))
    if data["format"] > FORMAT_VERSION:  # checked first, since a newer header may have other keys
        raise InputError(f"a newer Cogwire saved this file (format {data['format']}); upgrade to open it")
    if (header := decode_state(data, _Header)).kind != kind:
        raise InputError(f"the file holds {header.kind:.80}, not {kind}; choose another file")
    return header
