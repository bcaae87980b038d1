from codecs import BOM_UTF8

from cogwire.formats.event_log import CSV_HEADER, encode_events, encode_text
from cogwire.runtime import Choice, File, Input, Lines
from cogwire_blocks.outputs._file_appender import FileAppender


class Log(FileAppender):
    """Writes every event to a file, which `log_in` replays exactly.

    The file is JSON Lines, or CSV for a spreadsheet, where an id that looks like a formula is prefixed with
    '. It is written during the run, so a stopped run keeps it.
    """

    icon = "content-save-outline"

    in_ = Input("Signals or messages.")

    path = File("The file to write.", "write", "*.jsonl *.csv")
    format = Choice(("auto", "json", "csv"), "With auto, a name that ends in .csv gives CSV.", restart=True)

    logged = Lines("Logged", "in")

    def begin(self) -> None:
        suffix_format = "csv" if self.path and self.path.suffix.lower() == ".csv" else "json"
        self._format = suffix_format if self.format == "auto" else self.format

    def format_header(self) -> bytes:
        """Spreadsheets need the byte order mark to detect UTF-8."""
        return BOM_UTF8 + encode_text(CSV_HEADER) if self._format == "csv" else b""

    def run(self) -> None:
        self.append_data(encode_events(self._format, self.now, self.in_.frame, self.in_.messages))
