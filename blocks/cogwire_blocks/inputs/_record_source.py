"""Base classes of inputs that play items at a fixed interval, with or without labels."""

from cogwire.formats.feature_records import parse_record
from cogwire.runtime import Block, Choice, Flag, Frame, Milliseconds, SignalOutput


class IntervalSource(Block):
    """An input that plays items in sequence, and releases each before the next."""

    category = "inputs"

    start = Milliseconds(0, "The time of the first item.", restart=True)
    interval = Milliseconds(100, "The time from one item to the next.", low=1)
    duration = Milliseconds(0, "How long an item stays on; 0 means half the interval.", advanced=True)

    @property
    def pulse_duration(self) -> int:
        return self.duration or max(self.interval // 2, 1)


class LabelledSource(IntervalSource):
    out = SignalOutput("Each record's features, and its label unless that output is linked.")
    label = SignalOutput('The label of a record, such as dog in "dog = fur, tail".')

    def send_record(self, label: str, features: Frame) -> None:
        if label and self.label.linked:
            self.label.pulse({label: 1.0}, self.pulse_duration)
        elif label:
            features = {**features, label: 1.0}
        self.out.pulse(features, self.pulse_duration)


class RecordSource(LabelledSource):
    separator = Choice(("comma", "space"), "The feature delimiter. Comma includes ; and tab.", advanced=True)
    keep_case = Flag(False, "Keep letter case. Otherwise ids are lower-cased.", advanced=True)

    def play_item(self, line: str) -> None:
        self.send_record(*parse_record(line if self.keep_case else line.lower(), self.separator))
