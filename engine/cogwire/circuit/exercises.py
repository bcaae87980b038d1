"""Combines a student's copy of an exercise with the original's inputs and checks."""

import re
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from cogwire.circuit import edits
from cogwire.circuit.compiler import Build, build
from cogwire.circuit.diagnostics import MAX_SHOWN_PROBLEM_COUNT
from cogwire.circuit.model import Circuit, Link
from cogwire.circuit.opening import LoadedCircuit
from cogwire.circuit.reference_data import SOURCE_CATEGORIES
from cogwire.circuit.toml_reader import load
from cogwire.errors import InputError, format_unknown
from cogwire.runtime import Block, File, Need
from cogwire.runtime.interface import permissions
from cogwire.runtime.scheduler.execution_plan import Plan, PlannedBlock, TranscriptEntry, is_within


@dataclass(frozen=True)
class _Consent:
    """The files that a copy may read, and the permissions that the teacher has granted the exercise."""

    copy_path: Path
    exercise_needs: Collection[Need]

    def __contains__(self, need: object) -> bool:
        if isinstance(need, Need) and need.action == "read":
            return permissions.is_allowed(need, self.copy_path, self.exercise_needs)
        return need in self.exercise_needs


class Exercise:
    def __init__(self, loaded: LoadedCircuit) -> None:
        self._circuit, self._registry, self._built = loaded.circuit, loaded.registry, loaded.build()
        self.plan = plan = self._built.plan
        self.checks = [name for name, block in plan.blocks.items() if _is_check(block)]
        if not self.checks:
            raise InputError("the exercise has no expect block to grade with; add one", file=plan.path)
        self._student_inputs = self._list_student_inputs()
        # The checks, and the output blocks that measure for them, such as `score`.
        self._graders = set(self.checks)
        for link in sorted(plan.links, key=lambda link: -list(plan.blocks).index(link.target)):
            if link.target in self._graders and plan.blocks[link.source].block_type.category == "outputs":
                self._graders.add(link.source)
        sources = {name for name, block in plan.blocks.items() if _is_source(block)}
        self._fixed = self._graders | (sources - self._student_inputs)

    def build_plan(self, copy_path: Path, trust_copy: bool) -> tuple[Plan, list[str]]:
        """Return the plan that grades a copy, and the names of the copy's input blocks that it ignores."""
        copy = load(copy_path)

        def redirect_path(path: Path) -> Path:
            """Look for a file that was not submitted in the exercise's directory."""
            directory = copy_path.parent.resolve()
            is_missing = path.is_relative_to(directory) and not path.exists()
            return self._circuit.directory / path.relative_to(directory) if is_missing else path

        # An untrusted copy runs from the exercise's directory, so that no code beside the copy is loaded.
        location = copy_path if trust_copy else self._circuit.path
        copy_build = build(copy, self._registry, check_contents=False)
        copy = edits.relocate_circuit(copy, location, copy_build, redirect_path)
        original = edits.relocate_circuit(self._circuit, location, self._built)
        circuit = replace(self._restore_fixed_blocks(copy, original, ""), seed=original.seed, state="")
        needs = {Need("read", str(path)) for path in self.plan.input_files}
        needs |= {Need("program", str(path)) for path in self.plan.code_files}
        needs |= {need for name in self.plan.blocks for need in self._built.list_block_needs(name)}
        consent = permissions.FullConsent() if trust_copy else _Consent(copy_path, needs)
        built = build(circuit, self._registry, consent, load_local_blocks=True)

        blocks = built.partial.blocks
        student_types = {self.plan.blocks[name].block_type for name in self._student_inputs}
        ignored_inputs = [
            name
            for name, block in blocks.items()
            if _is_source(block) and name not in self._fixed and block.block_type not in student_types
        ]
        # Grading must write no files and open no connections, and only the original's checks count.
        dropped = {
            name
            for name, block in blocks.items()
            if not block.block_type.outputs and name not in self.checks
            if block.block_type.effects or _is_check(block) or _list_written_paths(block)
        }
        dropped.update(ignored_inputs)
        problems = [problem for problem in built.problems if problem.scope + problem.block not in dropped]
        if problems:
            raise InputError("\n".join(problem.message for problem in problems[:MAX_SHOWN_PROBLEM_COUNT]))
        plan = replace(
            built.partial,
            blocks={name: block for name, block in blocks.items() if name not in dropped},
            links=[link for link in built.partial.links if dropped.isdisjoint((link.source, link.target))],
            output_files=(),
            transcript=self._combine_transcripts(built.partial),
            state_file=self.plan.state_file,
            load_initial_state=self.plan.load_initial_state,
        )
        if not trust_copy:
            self._check_consent(built, plan, consent)
        return plan, ignored_inputs

    def _combine_transcripts(self, copy_plan: Plan) -> list[TranscriptEntry]:
        """Use the copy's entries for the student input blocks, and the exercise's for all others."""
        entries = [entry for entry in self.plan.transcript if entry.block not in self._student_inputs]
        entries += [entry for entry in copy_plan.transcript if entry.block in self._student_inputs]
        return sorted(entries, key=lambda entry: entry.time)

    def _check_consent(self, built: Build, plan: Plan, consent: Container[Need]) -> None:
        """Reject what only the exercise's location allows, such as reading a solution beside it."""
        needs = [Need("read", str(path)) for path in plan.input_files]
        needs = [need for need in needs if need not in consent]
        directories = {block.directory.resolve() for block in self.plan.blocks.values()}
        for name, block in plan.blocks.items():
            if block.directory.resolve() not in directories:  # where the same command may run other code
                needs += built.list_block_needs(name)
            if name not in self._fixed:
                needs += [Need("write", path) for path in _list_written_paths(block)]
        if needs:
            raise InputError(f"the copy needs consent to {needs[0]}; if you trust it, add --trust")

    def _list_student_inputs(self) -> set[str]:
        names = set()
        for check in self.checks:
            for name in getattr(self._built.get_outline(check).block, "student_inputs", ()):
                if not (matches := {block for block in self.plan.blocks if is_within(block, name)}):
                    reason = format_unknown("block", name, self.plan.blocks)
                    raise InputError(f"block {check!r}, student_inputs: {reason}", file=self.plan.path)
                names |= matches
        return names

    def _restore_fixed_blocks(self, copy: Circuit, original: Circuit, scope: str) -> Circuit:
        """Return `copy` with the fixed blocks of `original`, their links, data files and variables."""
        for name, spec in list(copy.blocks.items()):
            missing = original.blocks.keys() - copy.blocks.keys()
            if name not in original.blocks and spec.inner and missing & spec.inner.blocks.keys():
                copy = _inline_subcircuit(copy, name, spec.inner)
        copy = self._undo_renames(copy, original)
        blocks, restored = dict(copy.blocks), set()
        ordinary_blocks = self.plan.blocks.keys() - self._student_inputs
        for name, spec in original.blocks.items():
            copy_spec, full_name = copy.blocks.get(name), scope + name
            if any(is_within(fixed, full_name) for fixed in self._fixed):
                restored.add(name)
                blocks[name] = spec
                if spec.inner and spec.inner.blocks and copy_spec and copy_spec.inner:
                    inner = self._restore_fixed_blocks(copy_spec.inner, spec.inner, f"{full_name}/")
                    settings = {**copy_spec.settings, **spec.settings}
                    blocks[name] = replace(spec, inner=inner, settings=settings)
            elif copy_spec and copy_spec.type == spec.type and full_name in ordinary_blocks:
                for key, parameter in self._built.get_outline(full_name).parameters.items():
                    if isinstance(parameter, File) and key in spec.settings:
                        copy = edits.set_parameter(copy, name, parameter, spec.settings[key])
                blocks[name] = copy.blocks[name]
        fixed_settings = [self.plan.blocks[name].settings for name in self._fixed if name.startswith(scope)]
        words = set(re.findall(r"\w+", str([list(settings.values()) for settings in fixed_settings])))
        fixed_variables = {name: value for name, value in original.variables.items() if name in words}
        variables = {**original.variables, **copy.variables, **fixed_variables}
        links = self._restore_links(copy, original, scope, restored)
        return replace(copy, blocks=blocks, links=links, variables=variables)

    def _restore_links(
        self, copy: Circuit, original: Circuit, scope: str, restored: set[str]
    ) -> tuple[Link, ...]:
        """A check keeps the original's senders. An input block keeps the copy's links, if it has any."""
        outlines = self._built.instances[scope].outlines

        def get_target(link: Link) -> tuple[str, str]:
            ports = outlines[link.target].inputs if link.target in outlines else ()
            return link.target, link.target_port or next(iter(ports), "")

        graded_links = [link for link in original.links if scope + link.target in self._graders]
        for link in graded_links:
            if link.source not in restored and link.source not in copy.blocks:
                raise InputError(f"{link.target!r} tests the deleted {scope + link.source!r}; restore it")
        graded_ports = set(map(get_target, graded_links))
        links = [link for link in copy.links if get_target(link) not in graded_ports]
        unlinked = restored - {name for link in links for name in (link.source, link.target)}
        names = restored | copy.blocks.keys()
        for link in original.links:
            ends = {link.source, link.target}
            if link in graded_links or (ends & unlinked and ends <= names):
                links.append(link)
        # The copy's order is kept, since it determines the feedback link of each cycle.
        order = {link: index for index, link in enumerate(copy.links)}
        return tuple(sorted(links, key=lambda link: order.get(link, len(order))))

    def _undo_renames(self, copy: Circuit, original: Circuit) -> Circuit:
        """A missing block was renamed if the copy has exactly one new block of its type."""

        def get_parameters(name: str) -> Mapping[str, Any]:
            block_type = copy.blocks[name].type
            return self._registry[block_type].parameters if block_type in self._registry else {}

        for name, spec in original.blocks.items():
            added = edits.list_added_blocks(original, copy, spec.type)
            if name not in copy.blocks and len(added) == 1:
                copy = edits.rename_block(copy, added[0], name, get_parameters)
        return copy


def _inline_subcircuit(circuit: Circuit, name: str, inner: Circuit) -> Circuit:
    """Replace an inline subcircuit by its blocks, unless a block name or a variable would be ambiguous."""
    inlets = [port for port, spec in inner.blocks.items() if spec.type == "inlet"]
    outlets = [port for port, spec in inner.blocks.items() if spec.type == "outlet"]
    blocks = {block: spec for block, spec in inner.blocks.items() if block not in inlets + outlets}
    group = circuit.blocks[name]
    if group.disabled or blocks.keys() & circuit.blocks.keys() or inner.variables:
        return circuit
    for key, setting in group.settings.items():
        block, _, parameter = inner.expose.get(key, "").partition(".")
        if block in blocks:
            blocks[block] = replace(blocks[block], settings={**blocks[block].settings, parameter: setting})
    links = [link for link in circuit.links if name not in (link.source, link.target)]
    for link in inner.links:
        sources, targets = [link], [link]  # the links that supply the two ends of each new link
        if link.source in inlets:
            incoming = (outer for outer in circuit.links if outer.target == name)
            sources = [outer for outer in incoming if (outer.target_port or inlets[0]) == link.source]
        if link.target in outlets:
            outgoing = (outer for outer in circuit.links if outer.source == name)
            targets = [outer for outer in outgoing if (outer.source_port or outlets[0]) == link.target]
        for first, last in product(sources, targets):
            links.append(Link(first.source, last.target, first.source_port, last.target_port))
    outer_circuit = edits.remove_blocks(circuit, [name])
    return replace(outer_circuit, blocks={**outer_circuit.blocks, **blocks}, links=tuple(links))


def _is_check(block: PlannedBlock) -> bool:
    return block.block_type.verdict is not Block.verdict


def _is_source(block: PlannedBlock) -> bool:
    return block.block_type.category in SOURCE_CATEGORIES


def _list_written_paths(block: PlannedBlock) -> list[str]:
    return [
        str(block.settings[name])
        for name, parameter in block.block_type.parameters.items()
        if isinstance(parameter, File) and parameter.access == "write" and block.settings.get(name)
    ]
