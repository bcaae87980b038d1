import csv
from codecs import BOM_UTF8
from collections.abc import Iterable
from io import StringIO

from cogwire.errors import InputError
from cogwire.formats.event_log import encode_text
from cogwire.formats.number_parser import is_number
from cogwire.io.text_files import escape_formula
from cogwire.runtime import File, Lines, MessageInput, SignalInput, State, Text
from cogwire_blocks._table_row import TableRow
from cogwire_blocks.outputs._file_appender import FileAppender
from cogwire_blocks.outputs._prediction import update_prediction


class TableOut(FileAppender):
    """Writes the rows of a table to a CSV file, each with the circuit's prediction and its level.

    Link the `rows` of a `table_in` to `rows`. The prediction is the strongest id at the first input before
    the next row. A row without one gets empty cells. Each row is written when the next one arrives, so an
    interrupted run leaves a file of the completed rows.
    """

    icon = "table-arrow-right"

    in_ = SignalInput("Predictions.")
    rows = MessageInput("The rows that the predictions are for.")

    path = File("The file to write.", "write", "*.csv")
    column = Text("guess", "The prediction column's name. The level column adds _level.", restart=True)

    row = State[TableRow | None](None)  # the row that awaits its prediction
    candidates = State(dict[str, float]())
    prediction = State("")
    level = State(0.0)

    guesses = Lines("Guesses", "in")

    def run(self) -> None:
        if not self.rows.channels:
            raise InputError("the input rows is not linked; link the rows of a table_in to it")
        for row in self.rows.messages:
            if not isinstance(row, TableRow):
                raise InputError(f"{row.text[:40]!r} is not a table row; link only a table_in's rows")
            if self.row:
                self.append_data(self._format_result(self.row))
            self.row, self.candidates, self.prediction = row, {}, ""
        if prediction := update_prediction(self.candidates, self.in_.frame):
            self.prediction, self.level = prediction, self.candidates[prediction]

    def finish(self) -> None:
        self.write_data(self._format_result(self.row) if self.row else b"")

    def format_header(self) -> bytes:
        if not self.row:
            return b""
        names = [*self.row.names, self.column, f"{self.column}_level"]
        return BOM_UTF8 + _format_row(names, self.row.separator)

    def _format_result(self, row: TableRow) -> bytes:
        level = f"{self.level:.6g}".replace(".", "," if row.separator == ";" else ".")
        return _format_row([*row.cells, self.prediction, level if self.prediction else ""], row.separator)


def _format_row(cells: Iterable[str], separator: str) -> bytes:
    """Return a CSV line. Semicolons are kept, because they go with decimal commas."""
    writer = csv.writer(line := StringIO(), delimiter=";" if separator == ";" else ",")
    writer.writerow(cell if is_number(cell) else escape_formula(cell) for cell in cells)
    return encode_text(line.getvalue())
