"""Validates the blocks, links and parameter contents of a circuit and its subcircuits, without a run."""

import keyword
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any

from cogwire.circuit import file_access
from cogwire.circuit.block_signature import Outline, resolve_link
from cogwire.circuit.diagnostics import MAX_SHOWN_PROBLEM_COUNT, Problem
from cogwire.circuit.instance import CircuitInstance, find_conflicts
from cogwire.circuit.model import Circuit, Link
from cogwire.circuit.subcircuits import Boundary, CircuitInlet, CircuitOutlet, Subcircuit
from cogwire.circuit.toml_reader import CIRCUIT_KEYS, MAX_NESTING_DEPTH, find_line_number, load
from cogwire.circuit.transcripts import resolve_entry
from cogwire.errors import InputError, format_unknown
from cogwire.runtime import Block, File, Kind, Need, Number, Registry, Text, Variable
from cogwire.runtime.expressions.compiler import RESERVED_NAMES, Scope
from cogwire.runtime.interface import permissions
from cogwire.runtime.interface.registry import find_block_file
from cogwire.runtime.scheduler.block_failure import describe_error
from cogwire.runtime.scheduler.execution_plan import PlannedBlock, TranscriptEntry

# Nested subcircuit files multiply, so the size of the files does not bound these counts.
MAX_BLOCK_COUNT = 100_000
MAX_LINK_COUNT = 500_000
MAX_LOCATED_PROBLEM_COUNT = 200  # finding each line number takes a pass over the text
_SUBCIRCUIT_KEYS = ("type", "disabled", "original_name", *Subcircuit.parameters, *CIRCUIT_KEYS)

TextCheckCache = dict[Hashable, str]  # (check, text) → error message, or "" if the text is valid


class Validator:
    """The constructor validates `circuit`. `compiler.build` describes the other parameters."""

    def __init__(
        self,
        circuit: Circuit,
        registry: Registry,
        consent: Container[Need],
        check_contents: bool,
        load_local_blocks: bool,
        text_cache: TextCheckCache | None,
    ) -> None:
        self.instances: dict[str, CircuitInstance] = {}  # by scope, inner ones first
        self.blocks: dict[str, PlannedBlock] = {}  # those that run, by full name
        self.variables: dict[str, Any] = {}
        self.file_uses: list[tuple[CircuitInstance, str, File, Path]] = []
        self.code_files: dict[str, Path] = {}  # local block files, by block type
        self.problems: list[Problem] = []
        self.transcript: list[TranscriptEntry] = []
        self.state_file: Path | None = None
        self._path, self._registry, self._consent = circuit.path, registry, consent
        self._check_contents, self._load_local_blocks = check_contents, load_local_blocks
        self._text_cache, self._text_errors = text_cache, dict(text_cache or {})
        if text_cache:
            text_cache.clear()  # so that it holds only the texts of the latest build
        self._loaded_files: dict[Path, Circuit] = {}
        self._block_count = self._link_count = 0
        outer_files = (circuit.path.resolve(),) if circuit.path else ()
        self._validate_instance(CircuitInstance(circuit, circuit, outer_files=outer_files))
        self._validate_state_file()
        self._validate_outputs()

    def add_problem(
        self,
        reason: str,
        instance: CircuitInstance,
        block: str = "",
        parameter: str = "",
        link: Link | None = None,
        need: Need | None = None,
        table: str = "",
    ) -> None:
        keys = ("links",) if link else (table, parameter) if table else ("blocks", block, parameter)
        file, line = instance.file, None
        if len(self.problems) < MAX_LOCATED_PROBLEM_COUNT:
            line = find_line_number(file.source, (*instance.keys, *filter(None, keys)), link)
        self.problems.append(Problem(reason, file.path, line, instance.scope, block, parameter, link, need))

    def check_limit(self, count: int, max_count: int, noun: str) -> None:
        if count > max_count:
            raise InputError(f"the circuit has over {max_count:,} {noun}; use fewer", file=self._path)

    def list_input_paths(self) -> list[Path]:
        paths = [path for _, _, parameter, path in self.file_uses if parameter.access != "write"]
        return [*paths, self.state_file] if self.state_file else paths

    @contextmanager
    def _collect_errors(self, instance: CircuitInstance, *location: Any, **options: Any) -> Iterator[None]:
        """Pass an `InputError` to `add_problem`, with these arguments."""
        try:
            yield
        except InputError as error:
            self.add_problem(str(error), instance, *location, **options)

    def _validate_instance(self, instance: CircuitInstance) -> None:
        circuit = instance.circuit
        self._block_count += len(circuit.blocks)
        self._link_count += len(circuit.links) + len(circuit.variables) + len(circuit.expose)
        self.check_limit(self._block_count, MAX_BLOCK_COUNT, "blocks")
        self.check_limit(self._link_count, MAX_LINK_COUNT, "links and variables")
        types = {name: self._resolve_type(instance, name) for name in circuit.blocks}
        self._declare_variables(instance, types)
        for name, block_type in types.items():
            instance.outlines[name] = self._add_block(instance, name, block_type) if block_type else Outline()
        self._validate_links(instance)
        for name, target in circuit.expose.items():
            with self._collect_errors(instance, parameter=name, table="expose"):
                if name in _SUBCIRCUIT_KEYS:
                    raise InputError(f"{name!r} is a reserved subcircuit key; expose it under another name")
                if instance.outlines.get(target.partition(".")[0]) != Outline():  # else its type is invalid
                    instance.get_parameter(target)
        self.instances[instance.scope] = instance
        for entry in circuit.transcript:
            try:
                self._add_transcript_entry(entry._replace(block=instance.scope + entry.block))
            except InputError as error:
                reason = f"the transcript entry at {entry.time} ms: {error.message}"
                self.add_problem(f"{reason}; correct or delete the entry", instance, table="transcript")

    def _validate_links(self, instance: CircuitInstance) -> None:
        resolved_links = set()
        for link in instance.circuit.links:
            with self._collect_errors(instance, link=link):
                if len(self.problems) > MAX_SHOWN_PROBLEM_COUNT:  # skip the slow search for a similar name
                    for name in link.source, link.target:
                        if name not in instance.outlines:
                            raise InputError(f"unknown block {name!r:.80}; correct or remove the link")
                instance.links[link] = resolved = resolve_link(link, instance.outlines)
                if resolved in resolved_links:
                    raise InputError(f"the ports of '{resolved}' are linked twice; remove one link")
                resolved_links.add(resolved)

    def _add_transcript_entry(self, entry: TranscriptEntry) -> None:
        scope = ""
        for name in entry.block.split("/"):
            if instance := self.instances.get(scope):  # else an enclosing circuit, or an invalid subcircuit
                if name not in instance.outlines:
                    raise InputError(format_unknown("block", name, instance.outlines))
                block = instance.outlines[name].block
                if block and scope + name == entry.block and entry.block in self.blocks:
                    self.transcript.append(resolve_entry(entry, block))
            scope += f"{name}/"

    def _validate_state_file(self) -> None:
        for scope, instance in self.instances.items():
            if not (setting := instance.circuit.state):
                continue
            with self._collect_errors(instance, table="state"):
                if scope:
                    raise InputError(f"a subcircuit cannot have state = {setting!r}; remove the state key")
                self.state_file = path = File("").read_setting(setting, Scope(instance.file.directory))
                assert path
                if not path.is_file():
                    raise InputError(f"state file {path} does not exist; restore it, or remove the state key")
                self._check_permission(Need("read", str(path)), instance, "")

    def _validate_outputs(self) -> None:
        claims = file_access.FileClaims(self._path, [*self.list_input_paths(), *self.code_files.values()])
        for instance, block, parameter, path in self.file_uses:
            if parameter.access == "write":
                with self._collect_errors(instance, block, parameter.name):
                    claims.claim_output(path)

    def _resolve_type(self, instance: CircuitInstance, name: str) -> type[Block] | None:
        spec, problem_count, block_type = instance.circuit.blocks[name], len(self.problems), None
        with self._collect_errors(instance, name, "type"):
            directory = instance.file.directory
            if spec.type in self._registry or not (file := find_block_file(directory, spec.type)):
                block_type = self._registry[spec.type]
            elif self._check_permission(Need("program", str(file)), instance, name, "type"):
                self.code_files[spec.type] = file
                if not self._load_local_blocks:
                    raise InputError(f"the local block file {file.name} has not been loaded")
                block_type = self._registry.load_file(file)
        if spec.disabled:
            del self.problems[problem_count:]
        return block_type

    def _declare_variables(self, instance: CircuitInstance, types: Mapping[str, type[Block] | None]) -> None:
        values: dict[str, Any] = {}
        for name, value in instance.circuit.variables.items():
            with self._collect_errors(instance, parameter=name, table="variables"):
                if not _is_variable_name(name):
                    raise InputError(f"invalid variable name {name!r:.80}; use {Variable.expects}")
                values[name] = value if isinstance(value, str) else _read_initial_number(value)
        for block, block_type in types.items():
            for key, setting in instance.circuit.blocks[block].settings.items():
                is_written = block_type and isinstance(block_type.parameters.get(key), Variable)
                if is_written and _is_variable_name(setting) and setting not in instance.variables:
                    values.setdefault(setting, 0.0)
        if run_keys := {name: f"${instance.scope}{name}" for name in values}:
            instance.variables = {**instance.variables, **run_keys}
        for name, value in values.items():
            parameter_type = Text if isinstance(value, str) else Number
            parameter = parameter_type(value, "The initial value of a shared variable.")
            parameter.name, instance.variable_parameters[name] = name, parameter
            self.variables[run_keys[name]] = value

    def _add_block(self, instance: CircuitInstance, name: str, block_type: type[Block]) -> Outline:
        problem_count, file_count, block_count = len(self.problems), len(self.file_uses), len(self.blocks)
        settings = instance.resolve_settings(name, block_type)
        if issubclass(block_type, Subcircuit):
            outline = self._add_subcircuit(instance, name, block_type, settings)
        else:
            block = self._instantiate_block(instance, name, block_type, settings)
            outline = Outline.from_block_type(block_type, block)
            if block and not isinstance(block, Boundary):
                planned = PlannedBlock(block_type, settings, instance.file.directory, instance.variables)
                self.blocks[instance.scope + name] = planned
        if instance.circuit.blocks[name].disabled:  # it can neither prevent a run nor require consent
            del self.problems[problem_count:], self.file_uses[file_count:]
            while len(self.blocks) > block_count:
                self.blocks.popitem()
        return outline

    def _instantiate_block(
        self, instance: CircuitInstance, name: str, block_type: type[Block], settings: Mapping[str, Any]
    ) -> Block | None:
        """Return the block, or None if a setting is invalid."""
        scope, is_valid = Scope(instance.file.directory, instance.variables), True
        for key, setting in settings.items():
            if key not in block_type.parameters:
                self.add_problem(format_unknown("parameter", key, block_type.parameters), instance, name, key)
                continue
            try:
                block_type.parameters[key].read_setting(setting, scope)
            except InputError as error:
                self.add_problem(str(error), instance, name, key)
                is_valid = False
        for key, excluded_key in find_conflicts(block_type, settings):
            if key < excluded_key:  # each pair occurs in both orders
                reason = f"{key} and {excluded_key} are both set, but only one can be used; remove the other"
                self.add_problem(reason, instance, name, key)
                is_valid = False
        if not is_valid:
            return None
        self._validate_block(instance, name, block := block_type(settings, scope))
        return block

    def _validate_block(self, instance: CircuitInstance, name: str, block: Block) -> None:
        problem_count = len(self.problems)
        for key, parameter in block.parameters.items():
            if isinstance(parameter, File):
                with self._collect_errors(instance, name, key):
                    self._check_file(instance, name, parameter, getattr(block, parameter.attribute))
            elif parameter.check:
                with self._collect_errors(instance, name, key):
                    self._check_text(parameter.check, getattr(block, parameter.attribute))
        if len(self.problems) == problem_count:
            try:
                block.check()
                if self._check_contents:
                    block.check_contents()
            except Exception as error:  # a defective plugin must not affect other blocks
                self.add_problem(describe_error(error), instance, name)
        for need in block.needs():
            self._check_permission(need, instance, name)

    def _check_file(self, instance: CircuitInstance, block: str, parameter: File, path: Path | None) -> None:
        if path is None:
            return
        file_access.check_path(path, parameter.access)
        self.file_uses.append((instance, block, parameter, path))
        need = Need("write" if parameter.access == "write" else "read", str(path))
        is_readable = self._check_permission(need, instance, block, parameter.name) and need.action == "read"
        if is_readable and parameter.check and self._check_contents:
            parameter.check(path)

    def _check_text(self, check: Callable[[Any], object], value: Any) -> None:
        if self._check_contents:
            check(value)
        elif self._text_cache is not None:
            key = check, value if isinstance(value, str) else repr(value)
            if key not in self._text_errors:
                try:
                    check(value)
                except Exception as error:  # a defective plugin must not affect other blocks
                    self._text_errors[key] = describe_error(error)
            self._text_cache[key] = message = self._text_errors.setdefault(key, "")
            if message:
                raise InputError(message)

    def _check_permission(self, need: Need, instance: CircuitInstance, block: str, key: str = "") -> bool:
        """Return whether `need` is allowed, and add a problem if it is not."""
        if not (is_allowed := permissions.is_allowed(need, self._path, self._consent)):
            reason = f"it needs consent to {need}; if you trust the circuit, add --trust"
            self.add_problem(reason, instance, block, key, need=need)
        return is_allowed

    def _add_subcircuit(
        self, instance: CircuitInstance, name: str, block_type: type[Block], settings: Mapping[str, Any]
    ) -> Outline:
        parameters = dict(block_type.parameters)
        own_settings = {key: setting for key, setting in settings.items() if key in parameters}
        if not (inner := self._create_inner_instance(instance, name, own_settings)):
            return Outline(parameters=parameters)
        circuit = inner.circuit  # before the overrides
        for key, setting in settings.items():
            if key not in own_settings:
                with self._collect_errors(instance, name, key):
                    inner.override_exposed(key, setting, instance.get_origin(name, key))
        self._validate_instance(inner)
        for key, target in circuit.expose.items():
            try:
                parameters[key] = exposed = copy(inner.get_parameter(target))
            except InputError:
                continue  # reported for the inner instance
            block, _, inner_key = target.partition(".")
            inner_settings = circuit.blocks[block].settings if block in circuit.blocks else circuit.variables
            exposed.name, exposed.default = key, inner_settings.get(inner_key, exposed.default)
            excluded = {f"{block}.{excluded_key}" for excluded_key in exposed.excludes}
            exposed.excludes = tuple(other for other in circuit.expose if circuit.expose[other] in excluded)
        inputs, outputs = _get_ports(inner, CircuitInlet), _get_ports(inner, CircuitOutlet)
        return Outline(Subcircuit, inputs, outputs, parameters, inner=circuit)

    def _create_inner_instance(
        self, outer: CircuitInstance, name: str, settings: Mapping[str, Any]
    ) -> CircuitInstance | None:
        problem_count = len(self.problems)
        block = self._instantiate_block(outer, name, Subcircuit, settings)
        if not isinstance(block, Subcircuit) or len(self.problems) > problem_count:
            return None
        inline = outer.circuit.blocks[name].inner or Circuit()
        scope, path = f"{outer.scope}{name}/", block.path
        with self._collect_errors(outer, name, "path"):
            if scope.count("/") > MAX_NESTING_DEPTH:
                raise InputError(f"subcircuits nest over {MAX_NESTING_DEPTH} deep; flatten some")
            if path is None:
                keys = (*outer.keys, "blocks", name)
                return CircuitInstance(inline, outer.file, scope, keys, outer.outer_files, outer.variables)
            if inline.blocks:
                raise InputError(f"the subcircuit has both path {path.name} and inline blocks; remove one")
            if path in outer.outer_files:
                raise InputError(f"{path.name} includes itself; remove this block")
            file = self._loaded_files[path] = self._loaded_files.get(path) or load(path)
            return CircuitInstance(file, file, scope, (), (*outer.outer_files, path), outer.variables)
        return None


def _get_ports(instance: CircuitInstance, boundary_type: type[Boundary]) -> dict[str, Kind]:
    return {
        name: Kind(outline.block.kind)
        for name, outline in instance.outlines.items()
        if outline.block_type is boundary_type and isinstance(outline.block, Boundary)
    }


def _is_variable_name(name: object) -> bool:
    is_identifier = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    return is_identifier and name not in RESERVED_NAMES


def _read_initial_number(value: Any) -> float:
    return Number(0, "").read_setting(float(value) if isinstance(value, bool) else value, Scope())
