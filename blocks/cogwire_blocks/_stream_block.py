"""The base class of blocks that communicate over a `StreamTransport`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from cogwire.errors import InputError
from cogwire.io.stream_transport import StreamTransport
from cogwire.runtime import Block, Need, Scope

ADDRESS_HELP = "A command, a pipe's path, or host:port. A port alone is on this machine only."


class StreamBlock(Block):
    _transport: StreamTransport | None = None

    def set_parameters(self, settings: Mapping[str, Any], scope: Scope) -> None:
        super().set_parameters(settings, scope)
        self._directory = scope.directory  # commands and pipe paths are relative to it

    def create_transport(self) -> StreamTransport:
        raise NotImplementedError

    def check(self) -> None:
        self.create_transport().check_address()

    def needs(self) -> Iterable[Need]:
        with suppress(InputError):  # `check` reports it
            if permission := self.create_transport().get_permission():
                return [Need(*permission)]
        return ()

    def close(self) -> None:
        if self._transport:
            self._transport.close()
