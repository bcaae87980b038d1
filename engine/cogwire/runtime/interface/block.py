"""The base class of blocks. A block is one class that declares its ports, parameters, state and views."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeVar

from cogwire.runtime.expressions.compiler import Scope
from cogwire.runtime.interface.block_context import BlockContext, Feed
from cogwire.runtime.interface.controls import Control
from cogwire.runtime.interface.parameters import Declaration, Dynamic, Milliseconds, Parameter, pair_excludes
from cogwire.runtime.interface.permissions import Need
from cogwire.runtime.interface.ports import Input, Output
from cogwire.runtime.interface.views import Tree, View

T = TypeVar("T")
Category = Literal["inputs", "processing", "memory", "reasoning", "worlds", "outputs"]


class Store(Protocol):
    """Learned state, such as a pattern space. It outlives runs, so it must not use the run's clock."""

    def export_state(self) -> Any: ...

    def restore_state(self, state: Any, /) -> None: ...


S = TypeVar("S", bound=Store)


class State(Declaration[T]):
    """An attribute that changes during a run. Snapshots store it as JSON data, arrays and messages."""

    def __init__(self, initial: T) -> None:
        self.initial = initial

    if TYPE_CHECKING:  # at run time the value is an ordinary attribute, which is faster

        def __set__(self, block: object, value: T) -> None: ...


@dataclass(frozen=True)
class Cause:
    """A cause of an output: the latest event with `id` at input `port`, or an `account` such as a proof."""

    port: str = ""
    id: str = ""
    note: str = ""
    account: Tree | None = None
    fields: Mapping[str, Any] | None = None  # distinguishes messages with equal text


@dataclass(frozen=True)
class Verdict:
    """Whether an expectation is met. With `as_written`, it is ignored in a run with changed settings."""

    met: bool
    text: str
    as_written: bool = False


class Block:
    """The docstring of a block is its help; the first line is its summary."""

    category: ClassVar[Category] = "processing"
    icon: ClassVar[str] = "cube-outline"  # a Material Design icon
    live: ClassVar[bool] = False  # it takes user input, so an interactive run stays open
    effects: ClassVar[bool] = False  # it has external side effects, through `outside`

    # Collected from the class body.
    parameters: ClassVar[Mapping[str, Parameter[Any]]] = {}
    inputs: ClassVar[Mapping[str, Input]] = {}
    outputs: ClassVar[Mapping[str, Output[Any]]] = {}
    _states: ClassVar[Mapping[str, State[Any]]] = {}
    _own_declarations: ClassVar[Mapping[str, object]] = {}
    _declarations: ClassVar[Mapping[str, object]] = {}

    delay = Dynamic(Milliseconds(0, "The delay before the block's output is sent.", advanced=True))

    _context: BlockContext

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = {name: item for name, item in vars(cls).items() if isinstance(item, Declaration | View)}
        for name in own:
            if name != "delay" and hasattr(Block, name):
                raise TypeError(f"{cls.__name__}.{name} hides Block.{name}; declare it as {name}_")
            delattr(cls, name)  # Python reads an attribute fastest when the class has none of that name
        cls._own_declarations = own
        layers = [vars(base).get("_own_declarations", {}) for base in cls.__mro__]
        cls._declarations = {name: item for layer in reversed(layers) for name, item in layer.items()}

        def select_type(kind: type[Declaration[Any]]) -> dict[str, Any]:
            return {item.name: item for item in cls._declarations.values() if isinstance(item, kind)}

        cls.inputs, cls.outputs, cls._states = select_type(Input), select_type(Output), select_type(State)
        order = [name.removesuffix("_") for layer in layers for name in layer]  # its own come first
        cls.parameters = dict(sorted(select_type(Parameter).items(), key=lambda item: order.index(item[0])))
        if cls.outputs and "delay" not in cls.parameters:
            cls.parameters = {**cls.parameters, "delay": Block.delay}
        cls.parameters = pair_excludes(cls.parameters)

    def __init__(self, settings: Mapping[str, Any], scope: Scope) -> None:
        """Validation also creates blocks, so all other initialization belongs in `begin`."""
        self.set_parameters(settings, scope)
        for state in self._states.values():
            setattr(self, state.attribute, copy.deepcopy(state.initial))

    def set_parameters(self, settings: Mapping[str, Any], scope: Scope) -> None:
        self.settings = {name: settings.get(name, item.default) for name, item in self.parameters.items()}
        for name, parameter in self.parameters.items():
            setattr(self, parameter.attribute, parameter.read_setting(self.settings[name], scope))

    @classmethod
    def get_description(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "")

    # Queries. They are also called without a run, and must have no side effects.

    def check(self) -> None:
        """Raise `InputError` if the parameters are inconsistent."""

    def check_contents(self) -> None:
        """Like `check`, but may read the block's files. It is skipped where validation must be fast."""

    def needs(self) -> Iterable[Need]:
        """Return the permissions that it requires, other than for its `File` parameters."""
        return ()

    def list_implicit_inputs(self) -> Iterable[Path]:
        """Return the files that it reads although no parameter names them. A sweep sends them to workers."""
        return ()

    def reads_stdin(self) -> bool:
        """Return whether it reads standard input, which only one block in one run can do."""
        return False

    def views(self) -> Sequence[View]:
        return [item for item in self._declarations.values() if isinstance(item, View)]

    def controls(self) -> Sequence[Control]:
        return ()

    def learns_from(self, port: str) -> bool:
        """Return whether events at the input `port` can change the block's store."""
        return True

    # Hooks that a run calls.

    def begin(self) -> None:
        """Called once, before the first time step: get stores, open files, and set the timer."""

    def configure(self) -> None:
        """Called after `begin` and after each parameter change: compute the derived values."""

    def receive(self, control: str, value: Any) -> None:
        """Handle a control or a table action. `InputError` rejects `value`, and the run continues."""

    def run(self) -> None:
        """Called once in each time step in which input arrived or the timer fired."""

    def progress(self) -> float | None:
        """Return the fraction of its data that a source has sent, or None if that is unknown."""
        return None

    def verdict(self) -> Verdict | None:
        """Return the current result of a block that tests the circuit."""
        return None

    def finish(self) -> None:
        """Called at the end of the run: report any results."""

    def close(self) -> None:
        """Release files and processes. Also called after a failure, even of `begin`."""

    def export_state(self) -> Any:
        return {name: getattr(self, state.attribute) for name, state in self._states.items()}

    def restore_state(self, state: Any) -> None:
        """Called after `begin`, and after the stores have been restored."""
        for name, declaration in self._states.items():
            setattr(self, declaration.attribute, state[name])

    def summarize_knowledge(self) -> Any:
        """Return the stores' contents without times and activations. None compares their full state."""
        return None

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        """Return why `port` sent `id` (or message text) in the last time step. None: the latest input."""
        return None

    # Services of the run.

    @property
    def name(self) -> str:
        return self._context.name

    @property
    def now(self) -> int:
        return self._context.clock.now

    @property
    def random(self) -> Random:
        """The block's random stream, seeded from the run's seed and the block's original name."""
        return self._context.get_random()

    def wake_after(self, delay: int) -> None:
        """Set the block's only timer to `delay` ms from now. It never fires in the current time step."""
        self._context.set_timer(delay)

    @property
    def woken(self) -> bool:
        """Whether the timer fired in this time step."""
        return self._context.fired_time == self._context.clock.now

    @property
    def is_timer_set(self) -> bool:
        """Whether the timer is set for a later time step."""
        return self._context.timer_time >= self._context.clock.earliest

    def store(self, name: str, make: Callable[[], S]) -> S:
        """Return the store `name`, which `make` creates on first use. Pass a `Space` value or `self.name`."""
        return self._context.get_store(name, make)  # type: ignore[no-any-return]

    @property
    def stores(self) -> Mapping[str, Any]:
        """All stores of the run. They exist once every block has begun."""
        return self._context.stores

    def write(self, variable: str, value: Any) -> None:
        """Set the shared variable of a `Variable` parameter, from the next time step on."""
        self._context.write_variable(variable, value)

    def report(self, id: str, value: Any, text: str = "") -> None:
        """Add a record to the run's results: a line on standard output, or in the editor."""
        self._context.emit_record(id, value, text)

    def notify(self, text: str) -> None:
        self._context.emit_notice(text)

    def outside(self, action: Callable[[], T]) -> T:
        """Call `action`, which has external side effects. A replay returns the recorded result instead."""
        return self._context.run_effect(action)

    def announce_append(self, path: Path, start_size: int, end_size: int) -> None:
        """Call this before appending to a declared file, so that a rerun after a crash needs no consent."""
        self._context.announce_append(path, start_size, end_size)

    def listen(
        self, source: Callable[[], Iterable[T]], blocking: bool = False, timeout: float = 0
    ) -> Feed[T]:
        """Read `source` in a thread. The run stays open until the feed has returned its last item.

        An unthrottled headless run waits for each item of a `blocking` feed, so timing cannot change results.
        It fails after `timeout` seconds without an item; 0 disables the timeout.
        """
        return self._context.create_feed(source, blocking, timeout)
