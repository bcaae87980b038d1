"""The store that saves the scales of table columns with the learned state."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cogwire_blocks.inputs._column_encoder import Column, Scale


class ScaleStore:
    """What a memory has learned is valid only for the same ids, so a loaded scale replaces the fitted one."""

    TYPE_TAG = "Scales"

    def __init__(self) -> None:
        self._tables: dict[str, Sequence[Column]] = {}
        self._assign_roles: dict[str, Callable[[Mapping[str, Scale]], None]] = {}
        self._loaded: dict[str, dict[str, Scale]] = {}

    def register_table(
        self, table: str, columns: Sequence[Column], assign_roles: Callable[[Mapping[str, Scale]], None]
    ) -> None:
        """Add a table. One whose file changes during a run keeps its scales, as memories keep their state.

        `assign_roles` is called with the trained columns, now and whenever a state is loaded.
        """
        previous = self._tables.get(table)
        self._tables[table], self._assign_roles[table] = columns, assign_roles
        if previous is None:
            self._apply_loaded_scales(table)
            return
        scales = {(column.name, column.options): column.scale for column in previous}
        for column in columns:
            column.set_scale(scales.get((column.name, column.options), column.scale))
        assign_roles(self._find_trained_columns(table))

    def _find_trained_columns(self, table: str) -> Mapping[str, Scale]:
        """Return the loaded table of this name, or else the one that shares the most column names."""
        names = {column.name for column in self._tables[table]}
        candidates = [self._loaded[table]] if table in self._loaded else self._loaded.values()
        trained = max(candidates, key=lambda scales: len(names & scales.keys()), default={})
        return trained if 2 * len(names & trained.keys()) >= len(trained) else {}

    def _apply_loaded_scales(self, table: str) -> None:
        scales = ChainMap(self._loaded.get(table, {}), *self._loaded.values())
        for column in self._tables[table]:
            column.set_scale(scales.get(column.name, column.scale))
        self._assign_roles[table](self._find_trained_columns(table))

    def export_state(self) -> Any:
        from cogwire_blocks.inputs._scale_schema import encode_scales

        tables = {table: dict(scales) for table, scales in self._loaded.items()}
        for table, columns in self._tables.items():
            scales = tables.setdefault(table, {})
            for column in columns:
                if column.role in ("feature", "label"):
                    scales[column.name] = column.scale._replace(role=column.role)
        return {table: encode_scales(scales) for table, scales in tables.items()}

    def restore_state(self, state: Any) -> None:
        from cogwire_blocks.inputs._scale_schema import decode_tables

        self._loaded = decode_tables(state)
        for table in self._tables:
            self._apply_loaded_scales(table)
