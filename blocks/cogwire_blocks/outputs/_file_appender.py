"""The base class of outputs that append to a file during the run, so that a stopped run keeps it."""

from contextlib import suppress
from functools import partial
from typing import IO

from cogwire.errors import InputError
from cogwire.runtime import Block, File, State


class FileAppender(Block):
    category = "outputs"
    effects = True

    path = File("The file to write.", "write")

    byte_count = State(0)  # after a rewind, the file is truncated to this size

    _file: IO[bytes] | None = None

    def format_header(self) -> bytes:
        raise NotImplementedError

    def check(self) -> None:
        if not self.path:
            raise InputError("path is empty; set it to the output file, such as results.csv")

    def append_data(self, data: bytes) -> None:
        self.byte_count = self.outside(partial(self.write_data, data)) or self.byte_count

    def finish(self) -> None:
        if not self.byte_count:  # no events arrived, so an older file must be overwritten
            self.write_data(b"")

    def write_data(self, data: bytes) -> int:
        assert self.path
        try:
            file = self._file = self._file or self.path.open("ab")
            if (size := file.tell()) != self.byte_count:
                file.truncate(self.byte_count if size > self.byte_count else 0)
                size = file.seek(0, 2)
            data = data if size else self.format_header() + data
            self.announce_append(self.path, size, size + len(data))
            file.write(data)
            file.flush()
            return file.tell()
        except OSError as error:
            reason = f"cannot write the file ({error.strerror}); choose another path or free disk space"
            raise InputError(reason, file=self.path) from error

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # every write has been flushed or reported
                self._file.close()
