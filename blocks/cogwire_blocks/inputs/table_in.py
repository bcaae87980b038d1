from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, islice, repeat, zip_longest
from pathlib import Path
from random import Random
from typing import Any

from cogwire.errors import InputError, attach_location, format_unknown
from cogwire.formats.cell_text import normalize_cell
from cogwire.formats.column_roles import is_row_identifier
from cogwire.formats.csv_dialect import DELIMITERS, Row
from cogwire.formats.number_parser import MISSING_MARKERS, detect_decimal_mark
from cogwire.formats.table_reader import TABLE_PATTERNS, TableOptions, TableReader
from cogwire.runtime import (
    Choice,
    File,
    Flag,
    Integer,
    MessageOutput,
    Number,
    Page,
    Query,
    Scope,
    SignalOutput,
    State,
    Table,
    Text,
    Texts,
    view,
)
from cogwire_blocks._table_row import TableRow
from cogwire_blocks.inputs._column_encoder import Column, EncodingOptions, Scale
from cogwire_blocks.inputs._record_source import LabelledSource
from cogwire_blocks.inputs._scale_store import ScaleStore
from cogwire_blocks.inputs._sequence_source import ENCODING_HELP, UniformSequenceSource, require_content

TARGET_SAMPLE_CELLS = 200_000  # trades the accuracy of the scales for start-up time
MIN_SAMPLE_ROWS, MAX_SAMPLE_CELLS = 200, 2_000_000  # a wide table gets more cells, to have enough rows
MAX_SHUFFLED_CELLS = 20_000_000  # a shuffled table is held in memory
MIN_ROWS_FOR_NOTICE = 20  # fewer are no evidence that a column has the wrong role
UNKNOWN_LABEL = "?"
NUMBER_ENCODINGS = ("ranges", "scaled", "raw", "categories")
DATE_ORDERS = ("auto", "day_first", "month_first")
MAX_LISTED_LABELS = 8
_LABEL_PADDING = " .,;'\""
_COLUMN_NUMBERS = {"first": "1", "last": "-1"}


class _ColumnName(Text):
    expects = "a column's name or number"

    def read_setting(self, setting: Any, scope: Scope) -> str:
        return super().read_setting(str(setting) if type(setting) is int else setting, scope)


class _YesNo(Choice):
    def read_setting(self, setting: Any, scope: Scope) -> str:
        return super().read_setting({"true": "yes", "false": "no"}.get(str(setting).lower(), setting), scope)


class TableIn(LabelledSource, UniformSequenceSource):
    """Plays a table, one row at a time: CSV, TSV, Excel, Parquet, JSON, ARFF or Orange.

    A cell becomes a feature such as `colour=red`, and a number becomes a few overlapping ranges such as
    `length=4.5..5.1`. So do dates and numbers with units. Missing cells and row numbers give no feature. The
    separator, a title and the header are detected.

    To test a classifier, hold out a fraction of the rows, or give a second file. Training rows are sent from
    `out` and `label`, then test rows from `test` and `test_label`: link the last to a `score` block.

    Each column's scale is saved with learned state, so that a later file gets the same ids and the same label
    column.
    """

    icon = "table-large"

    out = SignalOutput("Each training row's features, and its label unless that output is linked.")
    label = SignalOutput("Each training row's label.")
    test = SignalOutput("Each held-out row's features.")
    test_label = SignalOutput("Each held-out row's label, or ? if it has none.")
    rows = MessageOutput("For `table_out`: each held-out row as written or, if none is, every row.", TableRow)

    path = File("The table to play.", patterns=TABLE_PATTERNS)
    text = Text("", "A table to play instead of a file.", syntax="table", restart=True, excludes="path")
    label_ = _ColumnName("last", "The label column: a name, a number, first, last or none.", restart=True)
    ignore = Texts((), "Columns to exclude, by name or number.", restart=True)
    shuffle = Flag(False, "Shuffle the rows with the run's seed.", restart=True)
    holdout = Number(0.0, "The fraction of rows, from the end, held out for testing.", 0, 1, restart=True)
    test_path = File("A separate test table.", patterns=TABLE_PATTERNS, advanced=True, excludes="holdout")
    label_map = Texts((), "Labels to rename, each written as old -> new.", restart=True, advanced=True)
    keep = Texts((), "Columns to use although they look like row numbers.", restart=True, advanced=True)
    numbers = Choice(NUMBER_ENCODINGS, "How numbers are encoded; scaled is from 0 to 1.", restart=True)
    bins = Integer(10, "The number of equal-frequency bins.", 2, 1000, restart=True, advanced=True)
    overlap = Integer(4, "The number of bins in a range.", 1, 100, restart=True, advanced=True)
    header = _YesNo(("auto", "yes", "no"), "Whether the first row names the columns.", restart=True)
    columns = Texts((), "Names for the columns; without a header, c1, c2, …", restart=True, advanced=True)
    separator = Choice(("auto", *DELIMITERS), "The cell delimiter.", restart=True, advanced=True)
    decimal = Choice(("auto", "point", "comma"), "The decimal mark.", restart=True, advanced=True)
    date_order = Choice(DATE_ORDERS, "How to read a date such as 01/02/2024.", restart=True, advanced=True)
    encoding = Text("", ENCODING_HELP, restart=True, advanced=True, excludes="text")
    sheet = Text("", "The worksheet; by default the first.", restart=True, advanced=True, excludes="text")
    skip = Integer(0, "Lines to skip at the top.", low=0, restart=True, advanced=True)
    missing = Texts(MISSING_MARKERS, "The markers of a missing value.", restart=True, advanced=True)
    keep_case = Flag(False, "Keep letter case.", restart=True, advanced=True)

    shuffle_seed = State(0)
    unlabelled_count = State(0)  # training rows

    def check(self) -> None:
        require_content(self.path, self.text, "a table")
        self._parse_label_map()
        if self.path and self.test_path and self.path.resolve() == self.test_path.resolve():
            message = f"test_path is the training file, {self.path.name}; use holdout, or another file"
            raise InputError(message)

    def check_contents(self) -> None:
        if (table := self._open_table(self.path)).format != "json":  # JSON names its columns in the rows
            with attach_location(self.path):
                self._resolve_parameters(self._get_names(table))

    def begin(self) -> None:
        self._table = self._open_table(self.path)
        self._label_map = self._parse_label_map()
        self._row_count, sample = self._sample_rows()
        with attach_location(self.path):
            self._fit_columns(sample)
        self._check_test_labels(sample)
        self._holdout_count = round(self._row_count * self.holdout)
        self._in_memory = list(self._read_rows()) if self.shuffle else []
        self.shuffle_seed = self.random.getrandbits(48) if self.shuffle else 0
        for notice in self._table.layout.notices:
            self.notify(notice)
        super().begin()

    def _parse_label_map(self) -> dict[str, str]:
        label_map = {}
        for entry in self.label_map:
            pair = [normalize_cell(side, self.keep_case) for side in entry.split("->")]
            if len(pair) != 2 or not all(pair):
                raise InputError(f"label_map has {entry[:60]!r}; write each entry as old -> new")
            label_map[pair[0]] = pair[1]
        return label_map

    def _open_table(self, path: Path | None, names: Sequence[str] = ()) -> TableReader:
        names = names or [name for name in (self.label_, *self.ignore) if not self.columns and _is_name(name)]
        options = TableOptions(
            self.separator, self.header, self.skip, self.encoding, self.sheet, names, self.missing
        )
        return TableReader(path, self.text, options)

    def _read_rows(self) -> Iterator[Row]:
        return (row for _, row in self._table.read_rows())

    def _sample_rows(self) -> tuple[int, list[Row]]:
        """Return the row count and a reservoir sample of the rows."""
        count, sample, random = 0, list[Row](), Random(0)
        for count, row in enumerate(self._read_rows(), 1):
            width = self._table.layout.width
            max_cells = TARGET_SAMPLE_CELLS if len(sample) >= MIN_SAMPLE_ROWS else MAX_SAMPLE_CELLS
            if len(sample) * width < max_cells:
                sample.append(row)
            elif (index := int(random.random() * count)) < len(sample):
                sample[index] = row
            if self.shuffle and count * width > MAX_SHUFFLED_CELLS:
                reason = f"the table has over {MAX_SHUFFLED_CELLS:,} cells; turn shuffle off to stream it"
                raise InputError(reason, file=self.path)
        if not count:
            reason = "the table has a header and no rows; add rows, or set header to no"
            raise InputError(reason, file=self.path)
        return count, sample

    def _fit_columns(self, sample: list[Row]) -> None:
        layout, names = self._table.layout, self._get_names(self._table)
        options = EncodingOptions(
            self.numbers, self.bins, self.overlap, self.keep_case, tuple(self.missing), self.date_order
        )
        self._columns = [Column(name, options) for name in names]
        self._header = tuple(self.columns or layout.names or names)
        self._example_row = sample[0]
        by_column = zip_longest(*sample, fillvalue="")
        cells = [list(filter(str.strip, next(by_column, ()))) for _ in names]
        has_names = bool(self.columns or layout.names)
        self._row_identifiers = {
            index
            for index, name in enumerate(self._header)
            if len(cells[index]) == len(sample)
            and is_row_identifier(name if has_names else None, cells[index], self._row_count, index)
        }
        self._assign_roles({})
        decimal = self.decimal
        if decimal == "auto":
            is_typed = self._table.format != "csv"
            decimal = "point" if is_typed else detect_decimal_mark(chain.from_iterable(sample))[0]
        for column, column_cells in zip(self._columns, cells, strict=True):
            if column.role != "ignored":
                column.fit_cells(column_cells, decimal)
        self._cell_counts = [(len(column_cells), len(set(column_cells))) for column_cells in cells]
        self._sample_size = len(sample)
        fitted = [column for column in self._columns if column.role != "ignored"]
        self.store("@columns", ScaleStore).register_table(self.name, fitted, self._assign_roles)

    def _resolve_parameters(self, names: list[str]) -> tuple[int | None, set[int], set[int]]:
        """Return the column indices that `label`, `ignore` and `keep` name."""
        label = None if normalize_cell(self.label_) in ("", "none") else _find_column(self.label_, names)
        ignored = {_find_column(column, names) for column in self.ignore}
        retained = {_find_column(column, names) for column in self.keep}
        if both := ignored & retained:
            raise InputError(f"column {names[min(both)]!r} is in both ignore and keep; remove it from one")
        return label, ignored, retained

    def _assign_roles(self, trained: Mapping[str, Scale]) -> None:
        """Parameters take precedence, then the `trained` columns of a loaded state, then the file."""
        names, declared = [column.name for column in self._columns], self._table.layout.roles
        label_index, ignored, retained = self._resolve_parameters(names)
        retained |= {index for index, name in enumerate(names) if name in trained}
        self._is_label_guessed = False
        if self.label_ == "last" and trained:
            label_index = _find_trained_label(trained, names)
        elif self.label_ == "last":
            label_index = next((index for index, role in declared.items() if role == "label"), label_index)
            self._is_label_guessed = "label" not in declared.values()
        for index, column in enumerate(self._columns):
            if index == label_index:
                column.role = "label"
            elif index in ignored or (declared.get(index) == "ignored" and index not in retained):
                column.role = "ignored"
            else:
                column.role = "row number" if index in self._row_identifiers - retained else "feature"
        self._label_index = label_index
        self._feature_columns = [column if column.role == "feature" else None for column in self._columns]

    def _report_roles(self) -> None:
        """Called at the first row, because a state that changes the roles is loaded after `begin`."""
        size = self._sample_size
        has_enough_rows = size >= MIN_ROWS_FOR_NOTICE
        for column, (filled_count, distinct_count) in zip(self._columns, self._cell_counts, strict=True):
            name = repr(column.name)
            is_text_feature = column.role == "feature" and column.scale.kind == "text"
            if column.role == "row number":
                self.notify(f"{name} numbers the rows, so it is not a feature; to use it, put it in keep")
            elif column.role == "label" and self._is_label_guessed:
                if has_enough_rows and (2 * filled_count < size or 2 * distinct_count > size):
                    self.notify(f"the last column, {name}, does not look like a label; set label")
                elif self.path:
                    self.notify(f"the label is the last column, {name}; to use another, set label")
            elif is_text_feature and has_enough_rows and distinct_count == size:
                self.notify(f"{name} differs in every row, as an id does; put it in ignore")

    def _get_label(self, row: Row) -> str:
        if self._label_index is None or self._label_index >= len(row):
            return ""
        label = self._columns[self._label_index].format_cell(row[self._label_index])
        return self._label_map.get(label, label)

    def _check_test_labels(self, sample: list[Row]) -> None:
        """Reject test labels that are spelled unlike the training labels: no prediction could match."""
        if self._label_index is None or not self.test_path or not self.test_label.linked:
            return
        if self._columns[self._label_index].scale.kind != "text":
            return
        training = set(map(self._get_label, sample)) - {""}
        test_rows = islice(self._read_test_rows(), len(sample) + MIN_SAMPLE_ROWS)
        test = set(map(self._get_label, test_rows)) - {""}
        stems = {label.strip(_LABEL_PADDING): label for label in sorted(training)}
        new_stems = {label: label.strip(_LABEL_PADDING) for label in sorted(test - training)}
        matches = {label: stems[stem] for label, stem in new_stems.items() if stem in stems}
        if test and training and (matches or test.isdisjoint(training)):
            entries = [f"{old} -> {new}" for old, new in (matches or {min(test): min(training)}).items()]
            raise InputError(
                f"the test labels ({_format_labels(test)}) differ from the training labels"
                f" ({_format_labels(training)}); map them, as in label_map = {entries[:MAX_LISTED_LABELS]}",
                file=self.test_path,
            )

    def _get_names(self, table: TableReader) -> list[str]:
        if self.columns and len(self.columns) != table.layout.width:
            reason = f"columns has {len(self.columns)} names and the table {table.layout.width} columns"
            raise InputError(f"{reason}; give a name for each")
        names: dict[str, None] = {}
        for number, heading in enumerate(self.columns or table.layout.names or [""] * table.layout.width, 1):
            name = normalize_cell(heading, self.keep_case) or f"c{number}"
            while name in names:
                name = f"{name}_{number}"
            names[name] = None
        return list(names)

    def iterate_items(self) -> Iterator[tuple[Row, bool]]:
        """Yield each row, and whether it is held out."""
        rows = self._read_rows()
        if self.shuffle:
            rows = iter(Random(self.shuffle_seed).sample(self._in_memory, len(self._in_memory)))
        yield from ((row, False) for row in islice(rows, self._row_count - self._holdout_count))
        yield from ((row, True) for row in rows)
        yield from ((row, True) for row in self._read_test_rows())

    def _read_test_rows(self) -> Iterator[Row]:
        """Yield the rows of `test_path`, with the columns in the order of the training table."""
        if not self.test_path:
            return
        by_name = bool(self._table.layout.names) and not self.columns
        required = [column.name for column in self._feature_columns if column]
        table = self._open_table(self.test_path, required if by_name else ())
        if table.format == "json":
            sum(1 for _ in table.read_rows())  # collects all the keys
        indices: Sequence[int | None] = range(len(self._columns))
        if by_name and table.layout.names:
            index_by_name = {name: index for index, name in enumerate(self._get_names(table))}
            if missing := [name for name in required if name not in index_by_name]:
                raise InputError(f"test_path lacks the column {missing[0]!r}; add it", file=self.test_path)
            indices = [index_by_name.get(column.name) for column in self._columns]
        elif table.layout.width != len(self._columns):
            reason = f"test_path has {table.layout.width} columns, not {len(self._columns)}"
            raise InputError(f"{reason}; give it those of the training table", file=self.test_path)
        for _, row in table.read_rows():
            yield [row[index] if index is not None and index < len(row) else "" for index in indices]

    @cached_property
    def item_count(self) -> int:
        return self._row_count + sum(1 for _ in self._read_test_rows())

    def play_item(self, item: tuple[Row, bool]) -> None:
        row, is_held_out = item
        if not (self.played_count or self.pass_count):
            self._report_roles()
        row = row + [""] * (len(self._columns) - len(row))
        features: dict[str, float] = {}
        for column, cell in zip(compress(self._feature_columns, row), filter(None, row), strict=False):
            if column:
                features.update(column.cached_features.get(cell) or column.encode_cell(cell))
        label = self._get_label(row)
        if self.rows.has_listeners and (is_held_out or not (self._holdout_count or self.test_path)):
            self.rows.send([TableRow(self._header, tuple(row), self._table.delimiter)])
        if is_held_out:
            self.test_label.pulse({label or UNKNOWN_LABEL: 1.0}, self.pulse_duration)
            self.test.pulse(features, self.pulse_duration)
        else:
            self.unlabelled_count += self._label_index is not None and not label
            self.send_record(label, features)

    def finish(self) -> None:
        if count := self.unlabelled_count:
            self.report("unlabelled_training", float(count), f"unlabelled_training  {count}")

    @view("Columns", Table)
    def draw_columns(self, query: Query) -> Table:
        rows, cells = [], chain(self._example_row, repeat(""))
        for number, (column, cell) in enumerate(zip(self._columns, cells, strict=False), 1):
            is_feature = column.role == "feature"
            role = column.scale.kind if is_feature else column.role
            features = ", ".join(column.encode_cell(cell)) if is_feature else ""
            rows.append((column.name, number, role, cell.strip(), features))
        return Table.of(("Column", "Number", "Read as", "Example cell", "Features"), rows, query)

    @view("Progress", Page)
    def draw_progress(self, query: Query) -> Page:
        number = self.played_count or self.item_count * bool(self.pass_count)
        is_held_out = number > self._row_count - self._holdout_count
        return Page(f"Row {number:,} of {self.item_count:,}{', held out' * is_held_out}")


def _is_name(column: str) -> bool:
    name = normalize_cell(column)
    return name not in ("", "none", *_COLUMN_NUMBERS) and not name.removeprefix("-").isdecimal()


def _find_trained_label(trained: Mapping[str, Scale], names: list[str]) -> int | None:
    """Return the index of the column that was the label in training, or None if `names` lack it."""
    if all(scale.role for scale in trained.values()):
        labels = {name for name, scale in trained.items() if scale.role == "label"}
        return next((index for index, name in enumerate(names) if name in labels), None)
    # Without recorded roles, a trained column that the new rows lack is the label.
    return max(map(names.index, trained)) if trained.keys() <= set(names) else None


def _format_labels(labels: Iterable[str]) -> str:
    names = [repr(label[:40]) for label in sorted(labels)]
    return ", ".join(names[:MAX_LISTED_LABELS] + ["…"] * (len(names) > MAX_LISTED_LABELS))


def _find_column(column: str, names: list[str]) -> int:
    """Return the index of `column`: a name, first, last, or a number from 1, or from -1 for the last."""
    name, lowered = normalize_cell(column), [name.lower() for name in names]
    if name in lowered:
        return lowered.index(name)
    if _is_name(name):
        raise InputError(f"{format_unknown('column', column, names)} (or give its number)")
    number = int(_COLUMN_NUMBERS.get(name, name)[:12])
    if not 0 < abs(number) <= len(names):
        raise InputError(f"there is no column {column}; give a number from 1 to {len(names)}")
    return number - 1 if number > 0 else len(names) + number
