from collections.abc import Iterator

from cogwire.errors import InputError
from cogwire.formats.cell_text import normalize_cell
from cogwire.formats.xml_records import flatten_features, read_records, select_features, select_texts
from cogwire.runtime import File, Flag, Frame, Text
from cogwire_blocks.inputs._record_source import LabelledSource
from cogwire_blocks.inputs._sequence_source import ENCODING_HELP, UniformSequenceSource, require_content


class XmlIn(LabelledSource, UniformSequenceSource):
    """Plays the elements of an XML file, one at a time.

    By default each child of the root is a record, and its attributes and nested texts become features such as
    `colour=red`. Selectors extract them instead: `@name` is an attribute, `name` a child's text, `part/@name`
    a nested attribute, `*` any child, and `.` the element's own text. Namespaces are ignored.
    """

    icon = "xml"

    path = File("The XML file to play.", patterns="*.xml")
    text = Text("", "XML to play instead of a file.", syntax="xml", restart=True, excludes="path")
    element = Text("", "The tag of a record, such as animal or zoo/animal.", restart=True)
    id = Text("", "Selects the ids, such as feature/@name.", restart=True)
    value = Text("", "Selects their levels, one for each id. Without it, they are 1.", restart=True)
    label_ = Text("", "Selects the label.", restart=True)
    keep_case = Flag(False, "Keep letter case.", restart=True, advanced=True)
    encoding = Text("", ENCODING_HELP, restart=True, advanced=True, excludes="text")

    def check(self) -> None:
        require_content(self.path, self.text, "XML")
        if self.value and not self.id:
            raise InputError(f"value is {self.value!r}, but id is empty; set id to a selector")

    def iterate_items(self) -> Iterator[tuple[str, Frame]]:
        for number, record in enumerate(read_records(self.path, self.text, self.encoding, self.element), 1):
            labels = select_texts(record, self.label_) if self.label_ else []
            try:
                if self.id:
                    features = select_features(record, self.id, self.value, self.keep_case)
                else:
                    features = flatten_features(record, self.label_, self.keep_case)
            except InputError as error:
                raise InputError(f"record {number}: {error}", file=self.path) from None
            yield normalize_cell(labels[0], self.keep_case) if labels else "", features

    def play_item(self, item: tuple[str, Frame]) -> None:
        self.send_record(*item)
