"""Text files: encoding detection, size-limited reading, and directory listing."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

from cogwire.errors import InputError

SAMPLE_BYTES = 1 << 20  # for encoding detection; a larger sample is slower
CHUNK_BYTES = 1 << 14
MAX_LINE_LENGTH = 1 << 20  # characters
MAX_TEXT_LENGTH = 1 << 26  # characters
MAX_DECOMPRESSED_BYTES = 1 << 30
MAX_DECOMPRESSED_LINES = 20_000_000
_DETECTED_ENCODINGS = (  # a tie, as on a few accents, goes to the earlier one
    *("cp1252", "mac-roman", "cp1251", "cp932", "gb18030"),
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "'")  # and the quote itself, so that escaping is reversible


@contextmanager
def open_binary(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, decompressing it if it is gzipped. Failures inside the `with` become `InputError`."""
    try:
        with path.open("rb") as file:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError("the gzip data is truncated or corrupt; copy the file again", file=path) from error
    except OSError as error:
        raise InputError(f"cannot read the file ({error.strerror}); check the path", file=path) from error


def _read_non_ascii_sample(path: Path) -> bytes:
    """Return the first chunks that are not plain ASCII, wherever they are, and enforce the gzip limits."""
    sample, line_count = bytearray(), 0
    with open_binary(path) as file:
        while chunk := file.read(CHUNK_BYTES) + file.readline(MAX_LINE_LENGTH):
            if len(sample) < SAMPLE_BYTES and (not chunk.isascii() or b"\0" in chunk):
                sample += chunk
            if isinstance(file, gzip.GzipFile):
                line_count += chunk.count(b"\n") or chunk.count(b"\r")
                if file.tell() > MAX_DECOMPRESSED_BYTES or line_count > MAX_DECOMPRESSED_LINES:
                    limits = f"{MAX_DECOMPRESSED_BYTES:,} bytes or {MAX_DECOMPRESSED_LINES:,} lines"
                    raise InputError(f"the file decompresses to over {limits}; split it", file=path)
    return bytes(sample)


def resolve_encoding(path: Path, encoding: str = "") -> str:
    """Return the codec name for a file: that of `encoding`, or the detected one if `encoding` is empty."""
    sample = _read_non_ascii_sample(path)
    if sample and not encoding:
        import chardet

        matches = chardet.detect_all(
            sample,
            ignore_threshold=True,
            max_bytes=SAMPLE_BYTES,
            include_encodings=_DETECTED_ENCODINGS,
            compat_names=False,
        )
        confidences = {match["encoding"]: match["confidence"] for match in matches}
        encoding = max(filter(confidences.get, _DETECTED_ENCODINGS), key=confidences.__getitem__, default="")
    try:
        "a".encode(encoding or "utf-8")  # unlike a lookup, this also rejects codecs such as base64
    except (LookupError, ValueError):
        raise InputError(f"unknown encoding {encoding[:40]!r}; use a name such as utf-8 or cp1252") from None
    name = codecs.lookup(encoding or "utf-8").name
    return "utf-8-sig" if name == "utf-8" else name


def open_text(path: Path, newline: str | None = None, encoding: str = "") -> AbstractContextManager[IO[str]]:
    """Open a text file, gzipped or not. Failures inside the `with` become `InputError`."""
    return open_decoded(path, newline, resolve_encoding(path, encoding))


@contextmanager
def open_decoded(path: Path, newline: str | None, encoding: str) -> Iterator[IO[str]]:
    """Like `open_text`, for an `encoding` from `resolve_encoding`, which has already scanned the file."""
    try:
        with open_binary(path) as file, io.TextIOWrapper(file, encoding, newline=newline) as text:
            yield text
    except UnicodeError as error:
        message = f"the file is not valid text in {encoding.removesuffix('-sig')}; save the file as UTF-8"
        raise InputError(message, file=path, line=_find_undecodable_line(path, encoding)) from error


def _find_undecodable_line(path: Path, encoding: str) -> int | None:
    with (
        suppress(UnicodeError),
        open_binary(path) as file,
        io.TextIOWrapper(file, encoding, "replace") as text,
    ):
        lines = enumerate(iter(lambda: text.readline(MAX_TEXT_LENGTH), ""), 1)
        return next((line_number for line_number, line in lines if "\ufffd" in line), None)
    return None


def read_text(path: Path, newline: str | None = None) -> str:
    with open_text(path, newline) as file:
        text = file.read(MAX_TEXT_LENGTH + 1)
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"the file has over {MAX_TEXT_LENGTH:,} characters; split it", file=path)
    return text


def read_lines(path: Path, encoding: str = "") -> Iterator[str]:
    """Yield the lines of a file of any size, without line endings, in constant memory."""
    with open_text(path, encoding=encoding) as file:
        for line_number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                message = f"the line has over {MAX_LINE_LENGTH:,} characters; split it"
                raise InputError(message, file=path, line=line_number)
            yield line.removesuffix("\n")


def is_visible_under(path: Path, root: Path) -> bool:
    """Return whether `path` is in or below `root`, and no part of the relative path is hidden."""
    return path.is_relative_to(root) and all(name[0] != "." for name in path.relative_to(root).parts)


def list_files_under(directory: Path) -> list[Path]:
    """Return the visible files, sorted. Consent to `directory` excludes symlinks that point out of it."""
    root = directory.resolve()
    files = (file for file in root.rglob("*") if is_visible_under(file, root) and file.is_file())
    return sorted(file for file in files if file.resolve().is_relative_to(root))


def escape_formula(text: str) -> str:
    """Return `text` for a CSV cell, with a leading ' if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text
