"""The one validator and encoder for saved state.

A `Schema` subclass declares the keys of a saved object. Its field names, or their `field(name=...)`, are
the file format, so they never change.
"""

from collections.abc import Callable
from operator import methodcaller
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from cogwire.errors import InputError

T = TypeVar("T")

NonNegativeInt = Annotated[int, msgspec.Meta(ge=0)]
NonNegativeFloat = Annotated[float, msgspec.Meta(ge=0)]
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Schema(msgspec.Struct, forbid_unknown_fields=True):
    """Checks across fields go in `__post_init__`, which raises `ValueError`."""


def encode_state(state: object, encode_other: Callable[[Any], Any] = methodcaller("item")) -> Any:
    """Return `state` as JSON-serializable data and NumPy arrays. `encode_other` converts other objects."""
    return msgspec.to_builtins(state, builtin_types=(np.ndarray,), enc_hook=encode_other)


def decode_state(data: object, schema: type[T], decode_other: Callable[[type, Any], Any] | None = None) -> T:
    """Return `data` as an instance of `schema`. The `InputError` for invalid data names the key."""
    try:
        return msgspec.convert(data, schema, dec_hook=decode_other)
    except msgspec.ValidationError as error:
        raise InputError(f"the saved state is corrupt ({error}); save it again") from error
