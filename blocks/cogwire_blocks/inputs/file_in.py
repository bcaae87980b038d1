from collections.abc import Iterator
from itertools import islice

from cogwire.formats.feature_records import count_title_lines, is_record
from cogwire.io.text_files import read_lines
from cogwire.runtime import File, Text
from cogwire_blocks.inputs._record_source import RecordSource
from cogwire_blocks.inputs._sequence_source import ENCODING_HELP, UniformSequenceSource, require_content

HEAD_LINE_COUNT = 200  # the lines that title detection inspects


class FileIn(RecordSource, UniformSequenceSource):
    """Plays a text file, one record a line.

    A record lists features, as in `fur, tail`. It may start with a label, as in `dog = fur, tail`, and a
    feature may have a level, as in `fur: 0.5`. Empty lines, and lines that start with `# `, are skipped.
    So is a title at the top of a file, with a notice.
    """

    icon = "file-document-outline"

    path = File("The file to play.", patterns="*.txt *.csv")
    text = Text("", "Records to play instead of a file.", syntax="records", restart=True, excludes="path")
    encoding = Text("", ENCODING_HELP, restart=True, advanced=True, excludes="text")

    def check(self) -> None:
        require_content(self.path, self.text, "records")

    def begin(self) -> None:
        head = list(islice(read_lines(self.path, self.encoding), HEAD_LINE_COUNT)) if self.path else []
        self._title_line_count = count_title_lines(head, self.separator)
        if title := next(filter(is_record, head[: self._title_line_count]), ""):
            self.notify(f"skipped {title.strip()[:60]!r} as a title")
        super().begin()

    def iterate_items(self) -> Iterator[str]:
        lines = read_lines(self.path, self.encoding) if self.path else self.text.splitlines()
        return filter(is_record, islice(lines, self._title_line_count, None))
