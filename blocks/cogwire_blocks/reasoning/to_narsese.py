from collections.abc import Sequence

from cogwire.nars import Sentence, Truth, atom, atoms, parse
from cogwire.nars.narsese.terms import replace_subterms
from cogwire.runtime import (
    Block,
    Cause,
    Dynamic,
    Expression,
    Flag,
    MessageOutput,
    Number,
    SignalInput,
    Text,
    is_on,
    strength,
    strongest,
)

ID, SUBJECT = atom("ID"), atom("SUBJECT")


class ToNarsese(Block):
    """Turns signals into Narsese sentences.

    Each event that is on gives one sentence, with its id in place of `ID`. `SUBJECT` stands for the
    strongest id at the `subject` input, as in `<{SUBJECT} --> ID>.`; while there is none, nothing is sent.

    A judgement without a tense is a sensor reading: when it is sent again, the reasoner withdraws the
    earlier one and its conclusions.
    """

    category = "reasoning"
    icon = "message-arrow-right-outline"

    in_ = SignalInput("The events to convert.")
    subject = SignalInput("Their subject.", levels=True)
    out = MessageOutput("The sentences.", Sentence)

    sentence = Text("ID. :|:", "The sentence template: a judgement, a goal or a question.", check=parse)
    threshold = Dynamic(Number(0.0, "Events below this level are skipped."))
    frequency = Expression("value", "The frequency of a sentence; it is clamped to [0, 1].")
    confidence = Dynamic(Number(0.9, "The confidence of a sentence.", 0, 0.999))
    accumulate = Flag(False, "Count each judgement as further evidence, and withdraw none.")

    def configure(self) -> None:
        self._template = parse(self.sentence)
        self._needs_subject = SUBJECT in atoms(self._template.term)
        self._sources: dict[Sentence, str] = {}

    def run(self) -> None:
        subject = strongest(self.subject.levels)
        if self._needs_subject and not subject:
            return
        template, self._sources, sentences = self._template, {}, []
        is_reading = not self.accumulate
        for id, level in self.in_.frame.items():
            if is_on(level) and strength(level) >= self.threshold(id, level):
                frequency = min(1.0, max(0.0, strength(self.frequency(id, level))))
                term = replace_subterms(template.term, {ID: atom(id), SUBJECT: atom(subject or "SUBJECT")})
                truth = Truth(frequency, self.confidence(id, level))
                sentence = Sentence(term, template.punctuation, truth, template.tense, reading=is_reading)
                sentences.append(sentence)
                self._sources[sentence] = id
        self.out.send(sentences)

    def causes(self, port: str, id: str) -> Sequence[Cause]:
        causes = [Cause("in", source) for sentence, source in self._sources.items() if sentence.text == id]
        return [*causes, Cause("subject", strongest(self.subject.levels))] if self._needs_subject else causes
