"""The commands that the editor sends to the worker process, and the updates that it receives."""

import pickle
import struct
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from cogwire.circuit import Circuit
from cogwire.runtime import Curves, Lines, Need, Notice, Query
from cogwire.runtime.interface.events import compile_id_filter
from cogwire.runtime.scheduler.execution_plan import TranscriptEntry

HANDSHAKE_BYTES = b"\0cogwire run\0"  # output before it was printed during interpreter start-up
_LENGTH_PREFIX = struct.Struct("!Q")

Endpoint = tuple[str, str]  # a block's full name, and a port or ""


def encode_message(message: object) -> bytes:
    # Pickle is safe here: both processes are ours, and nothing is read from a file.
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH_PREFIX.pack(len(body)) + body


def decode_messages(buffer: bytearray) -> Iterator[Any]:
    """Yield the complete messages at the start of `buffer`, and remove them from it."""
    while len(buffer) >= _LENGTH_PREFIX.size:
        end = _LENGTH_PREFIX.size + _LENGTH_PREFIX.unpack_from(buffer)[0]
        if len(buffer) < end:
            return
        body = buffer[_LENGTH_PREFIX.size : end]
        del buffer[:end]
        yield pickle.loads(body)


@lru_cache(16)
def compile_search(search: str) -> Callable[[str], bool]:
    """Return a case-insensitive test of whether an id contains a comma-separated part of `search`."""
    is_match = compile_id_filter(f"*{part.strip()}*" for part in search.casefold().split(",") if part.strip())
    return lambda id: is_match(id.casefold())


# Editor to worker


class ControlCommand(Enum):
    PLAY = auto()
    PAUSE = auto()
    STEP = auto()
    STEP_BLOCK = auto()
    STOP = auto()  # the worker echoes it to request a longer kill timeout
    QUIT = auto()
    SYNC = auto()  # report all input, and whether the learned state needs saving
    SAVED = auto()  # the backup of the learned state has become the circuit's state file
    ACK = auto()  # an update has been received


class Subscription(NamedTuple):
    """An open view. One that the block draws itself is identified by its index in `Block.views()`."""

    block: str
    view: Curves | Lines | int
    query: Query = Query()
    is_visible: bool = True


class RunSettings(NamedTuple):
    speed: float | None = 1.0  # None is unthrottled
    subscriptions: Mapping[int, Subscription] = {}  # by view id
    breakpoints: Mapping[Endpoint, str] = {}  # the values are conditions
    is_profiling: bool = False


class StartCommand(NamedTuple):
    """Sets how a run begins. It precedes the first `LoadCommand`."""

    backup_path: Path  # receives the learned state that a replay may not restore
    use_backup: bool = False  # resume from `backup_path` instead of the circuit's state file
    catch_up_time: int | None = None  # run unthrottled to the end of the transcript, or this time if later


class LoadCommand(NamedTuple):
    """Starts `circuit`, or applies it to the run as an edit."""

    circuit: Circuit
    consent: Container[Need]
    renames: Sequence[tuple[str, str]]
    settings: RunSettings
    recorded_count: int = 0  # how many of the run's `Update.entries` the editor has recorded


class InputCommand(NamedTuple):
    block: str
    control: str
    value: Any


class SeekCommand(NamedTuple):
    time: int


class WhyCommand(NamedTuple):
    """Requests an event's provenance. An empty `port` matches any port; no `time`, the latest event."""

    block: str
    port: str
    id: str
    time: int | None = None


class StateCommand(NamedTuple):
    """Saves or loads the learned state."""

    path: Path
    save: bool


class FetchCommand(NamedTuple):
    """Requests a view's data without a row limit."""

    view_id: int


# Worker to editor


class Phase(Enum):
    IDLE = "Not running"
    RUNNING = "Running"
    PAUSED = "Paused"
    ENDED = "Ended"
    STOPPED = "Stopped"


class BlockStatus(NamedTuple):
    rate: float = 0.0  # events per second
    last_event: str = ""
    error: str = ""
    time_fraction: float = 0.0
    is_met: bool | None = None  # for a block that checks an expectation
    slider_values: Mapping[str, float] = {}  # by control


class Traffic(NamedTuple):
    blocks: Mapping[str, BlockStatus]
    port_rates: Mapping[Endpoint, float]


class Samples(NamedTuple):
    """Levels by id, as an array of times and an array of values."""

    series: Mapping[str, tuple[Any, Any]]
    id_count: int = 0  # `series` holds the strongest of this many ids
    is_exact: bool = True  # False if events were skipped
    since: int | None = None  # if set, `series` replaces all samples from this time on
    initial_levels: Mapping[str, float] = {}  # the levels just before `since`
    reference: Mapping[str, Any] | None = None  # reference points, sent only when they change


class LogLine(NamedTuple):
    time: int
    id: str
    value: float | str
    text: str = ""  # the block's own formatting of the event


class LogBatch(NamedTuple):
    lines: list[LogLine]
    since: int | None = None  # as in `Samples`


class RunBanner(NamedTuple):
    """The reason why the run is not advancing."""

    text: str
    block: str = ""
    is_error: bool = True
    needs_consent: bool = False


@dataclass
class Update:
    phase: Phase = Phase.IDLE
    now: int = 0
    history_start: int = 0
    history_end: int = 0
    current_block: str = ""
    banner: RunBanner | None = None
    is_waiting: bool = False  # for an error in the circuit to be fixed
    is_seek_done: bool = False
    is_rewound: bool = False
    traffic: Traffic | None = None
    views: dict[int, Any] = field(default_factory=dict)  # by view id: new data, or an error message
    notices: list[Notice] = field(default_factory=list)
    rejected_inputs: list[tuple[Notice, Any]] = field(default_factory=list)  # with the entered value
    messages: list[tuple[str, bool]] = field(default_factory=list)  # True marks one that is also logged
    entries: list[TranscriptEntry] = field(default_factory=list)  # accepted input, for the transcript
    has_unsaved_state: bool | None = None  # whether the backup holds what a replay may not restore, if known
    is_synced: bool = False  # the reply to `ControlCommand.SYNC`
    restart_time: int | None = None  # the last edit needs a new run, which must catch up to this time
    reason: Any = None  # the reply to `WhyCommand`
    fetched_views: dict[int, Any] = field(default_factory=dict)  # the reply to `FetchCommand`
