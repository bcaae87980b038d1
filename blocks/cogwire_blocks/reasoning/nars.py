import math
import re
from collections.abc import Sequence
from dataclasses import fields, replace
from operator import itemgetter
from typing import Any

from cogwire.errors import InputError
from cogwire.nars import LEARNING_MODES, PRESENT, Batch, Belief, Reasoner, Report, Sentence, Settings, parse
from cogwire.nars.narsese.term_limits import MAX_EVICTABLE_CONCEPTS, MAX_INPUT_COUNT
from cogwire.runtime import (
    Bars,
    Block,
    Cause,
    Choice,
    Control,
    Curves,
    Entry,
    Graph,
    Integer,
    Lines,
    MessageInput,
    MessageOutput,
    Milliseconds,
    Number,
    Query,
    SignalOutput,
    State,
    Table,
    Texts,
    Tree,
    View,
    view,
)
from cogwire_blocks.reasoning import _decision_views, _nars_views

MAX_LISTED_QUESTIONS = 1000  # in the Questions view
MAX_SUBQUESTIONS = 3  # that one question sends to `asks`; bounds the growth of a dialogue
MIN_REPORTED_PRIORITY = 0.001  # lets the `activity` signal of a concept end
MIN_ACTIVITY_BARS = 12
_SETTING_NAMES = {field.name for field in fields(Settings)}  # parameters of these names set the reasoner


def _add_operator_prefixes(operations: Sequence[str]) -> tuple[str, ...]:
    """Return `operations` with `^` before each bare word."""
    return tuple(f"^{text}" if re.fullmatch(r"\w+", text) else text for text in operations)


def _validate_operations(operations: Sequence[str]) -> None:
    Settings(operations=_add_operator_prefixes(operations))


class Nars(Block):
    """A non-axiomatic reasoner: it learns from Narsese sentences, answers questions and pursues goals.

    Its clock follows virtual time, and the input of one time step is simultaneous. A question gets the best
    known answer at once, and each better one as it is found. With no work left, it is idle.

    Name the `operations` that it may try, and a reinforcement learner finds which of them reach its goals.
    """

    category = "reasoning"
    icon = "head-cog-outline"
    live = True

    in_ = MessageInput("Judgements, questions and goals.")
    answers = MessageOutput("The answers to the input questions.", Sentence)
    derived = MessageOutput("Every conclusion, subgoal and sub-question.", Sentence)
    operations = MessageOutput("The operations that it executes.", Sentence)
    activity = SignalOutput("The priorities of the most active concepts.")
    asks = MessageOutput("The sub-questions that it cannot answer, for another reasoner.", Sentence)
    hypotheses = SignalOutput("The expectations of the most used, or else the most tested, hypotheses.")

    operations_ = Texts((), "The operations that it may try, such as ^left.", check=_validate_operations)
    exploration = Number(Settings.exploration, "The weight of the bonus for rarely tried operations.", 0, 1)
    cycles_per_ms = Number(1.0, "The speed of the reasoner's clock.", 0.001, 1000)
    capacity = Integer(
        0,
        f"The maximum number of concepts. With 0, it retains all eternal input, up to {MAX_INPUT_COUNT:,} "
        f"statements, and {MAX_EVICTABLE_CONCEPTS:,} conclusions and events.",
        0,
    )
    top = Integer(8, "The number of concepts that `activity` reports.", 1, 1000)
    activity_interval = Milliseconds(20, "The minimum time between `activity` reports.", 1, advanced=True)
    hypotheses_interval = Milliseconds(500, "The minimum period of `hypotheses` reports.", 1, advanced=True)
    decision_threshold = Number(
        Settings.decision_threshold, "The desire expectation that an operation needs.", 0, 1, advanced=True
    )
    patience = Milliseconds(100, "The timeout after which a question goes to `asks`.", 1, advanced=True)
    horizon = Number(Settings.horizon, "The evidential horizon, k.", 0.01, advanced=True)
    activity_decay = Number(
        Settings.activity_decay,
        "The decay factor of priority per cycle.",
        0.01,
        0.999999,
        advanced=True,
    )
    event_half_life = Number(
        Settings.event_half_life, "The half-life of an event's confidence.", 0.1, unit="cycles", advanced=True
    )
    input_budget = Integer(Settings.input_budget, "The forward inference steps per input.", 0, advanced=True)
    question_budget = Integer(Settings.question_budget, "The steps of a question's search.", 1, advanced=True)
    learning = Choice(
        LEARNING_MODES,
        "What labelled patches are evidence for. induction: their label. contrast: also against all others. "
        "surprise: their label and against the runner-up, as far as the margin is below `clear_lead`.",
        advanced=True,
    )
    clear_lead = Number(Settings.clear_lead, "The margin at which learning stops.", 1e-6, 1, advanced=True)
    sure_lead = Number(Settings.sure_lead, "The margin at which glimpses stop.", 1e-6, 1, advanced=True)

    synced_time = State(0)  # up to which the reasoner's clock has run
    cycle_remainder = State(0.0)
    next_activity_time = State(0)
    next_hypotheses_time = State(0)
    typed = State(list[Sentence]())
    questions = State(dict[str, Any]())  # the latest questions, each with its best answer or None
    question_timeouts = State(list[Any]())  # [time, question]
    asked = State(dict[str, bool]())
    has_reported_eviction = State(False)
    decisions = State(list[Any]())
    usage = State(dict[str, list[float]]())

    answer_lines = Lines("Answers", "answers", shown=True)
    activity_curves = Curves("Concept activity", "activity")

    def views(self) -> Sequence[View]:
        if not self.operations_:
            return super().views()
        return [replace(item, shown=item.title in ("Procedures", "Answers")) for item in super().views()]

    def controls(self) -> Sequence[Control]:
        return [Entry("console", "Narsese", "<cat --> animal>?", syntax="narsese")]

    def begin(self) -> None:
        self.reasoner = self.store(self.name, lambda: Reasoner(seed=self.random.getrandbits(64)))
        self.synced_time = self.now
        self._reports: list[Report] = []  # of the latest time step, for `causes`
        self.wake_after(0)  # loaded state may have pending work

    def configure(self) -> None:
        values = {name: getattr(self, name) for name in _SETTING_NAMES & self.parameters.keys()}
        values |= {"operations": _add_operator_prefixes(self.operations_), "capacity": self.capacity or None}
        self.reasoner.settings = replace(self.reasoner.settings, **values)

    def summarize_knowledge(self) -> Any:
        """Return the input beliefs; derived ones vary with the cycles spent. An agent is compared in full."""
        if self.operations_:
            return None
        return sorted((belief.term.text, *belief.truth) for belief in self.reasoner.list_input_beliefs())

    def receive(self, control: str, value: Any) -> None:
        self.typed.append(parse(value))

    def run(self) -> None:
        reasoner, now, timeouts = self.reasoner, self.now, self.question_timeouts
        reasoner.report_derived = self.derived.has_listeners
        due_cycles = self.cycle_remainder + (now - self.synced_time) * self.cycles_per_ms
        cycles, self.cycle_remainder = divmod(due_cycles + 1e-9, 1)
        self.synced_time, self._reports = now, []
        if cycles:
            self._send_report(reasoner.step(int(cycles)))
        if self.in_.messages or self.typed:
            self._receive_messages([*self.in_.messages, *self.typed])
            self.typed = []
        while timeouts and timeouts[0][0] <= now:
            self._send_subquestions(timeouts.pop(0)[1])

        idle_cycles = reasoner.cycles_until_work
        if self.activity.has_listeners and (now >= self.next_activity_time or idle_cycles is None):
            self.activity.hold(self._get_priorities(self.top))
        if now >= self.next_activity_time:
            self.next_activity_time = now + self.activity_interval
        if now >= self.next_hypotheses_time:
            self.next_hypotheses_time = now + self.hypotheses_interval
            self._report_eviction()
            _decision_views.decay_usage(self.usage)
            if self.hypotheses.has_listeners:
                self.hypotheses.hold(_decision_views.get_top_expectations(reasoner, self.usage))
        delays = [timeouts[0][0] - now] if timeouts else []
        if idle_cycles is not None:
            delays.append(math.ceil((idle_cycles - self.cycle_remainder) / self.cycles_per_ms))
        if delays:
            self.wake_after(min(delays))

    def _receive_messages(self, messages: Sequence[Any]) -> None:
        for message in messages:
            if isinstance(message, Sentence):
                if not message.truth:
                    self._record_question(message)
            elif not isinstance(message, Batch):
                raise InputError(f"{message.text[:60]!r} is not Narsese; link only sentences to a reasoner")
        self._send_report(self.reasoner.receive(messages))

    def _record_question(self, question: Sentence) -> None:
        self.questions[question.text] = self.questions.pop(question.text, None)
        if len(self.questions) > MAX_LISTED_QUESTIONS:
            del self.questions[next(iter(self.questions))]
        if self.asks.linked:
            self.question_timeouts.append([self.now + self.patience, question])

    def _send_report(self, report: Report) -> None:
        self._reports.append(report)
        if report.answers:
            self.answers.send([answer.sentence for answer in report.answers])
            for answer in report.answers:
                if answer.question.text in self.questions:
                    self.questions[answer.question.text] = answer.sentence
        if report.executed:
            self.operations.send([_decision_views.create_event(item.operation) for item in report.executed])
            for execution in report.executed:
                _decision_views.record_decision(execution, self.now, self.decisions, self.usage)
        if report.derived:
            self.derived.send([belief.sentence for belief in report.derived])

    def _send_subquestions(self, question: Sentence) -> None:
        """Send the nearest missing sub-questions. None is sent twice or sent back, so a dialogue ends."""
        steps = self.reasoner.missing(question).walk() if question.punctuation == "?" else ()
        nearest = [step.sentence for _, step in sorted(steps, key=itemgetter(0))[1 : 1 + MAX_SUBQUESTIONS]]
        new = [step for step in nearest if step.text not in self.asked and step.text not in self.questions]
        if len(self.asked) < (self.capacity or MAX_EVICTABLE_CONCEPTS):
            self.asked.update({step.text: True for step in new})
            self.asks.send(new)

    def _get_priorities(self, count: int) -> dict[str, float]:
        concepts = self.reasoner.active_concepts(count)
        return {term.text: priority for term, priority in concepts if priority > MIN_REPORTED_PRIORITY}

    def _report_eviction(self) -> None:
        if not self.has_reported_eviction and self.reasoner.counts().forgotten_inputs:
            self.has_reported_eviction = True
            kind, fix = ("input", "raise its") if self.capacity else ("old events", "set a large")
            self.notify(f"memory is full, and it has begun to forget {kind}; {fix} capacity to keep more")

    def finish(self) -> None:
        self._report_eviction()

    def causes(self, port: str, id: str) -> Sequence[Cause] | None:
        beliefs: list[Belief] = []
        causes = []
        for report in self._reports:
            for answer in report.answers if port == "answers" else ():
                if answer.sentence.text == id:
                    beliefs, causes = [answer.belief], [Cause("in", answer.question.text, "the question")]
            for execution in report.executed if port == "operations" else ():
                if execution.sentence.text == id:
                    causes = _decision_views.list_causes(execution)
                    beliefs = [execution.goal] if execution.policy == "perception" and execution.goal else []
            if port == "derived":
                beliefs += [belief for belief in report.derived if belief.sentence.text == id]
        for proof in map(self.reasoner.explain, beliefs):
            causes.append(Cause(account=_nars_views.build_proof_tree(proof)))
            for sentence in dict.fromkeys(step.sentence for _, step in proof.walk() if step.rule == "input"):
                as_input = replace(sentence, tense=sentence.tense and PRESENT)
                causes.append(Cause("in", as_input.text, fields=sentence.fields()))
        return causes or None

    @view("Active concepts", Bars, shown=True)
    def draw_active_concepts(self, query: Query) -> Bars:
        return Bars(self._get_priorities(max(self.top, MIN_ACTIVITY_BARS)))

    @view("Beliefs", Table)
    def draw_beliefs(self, query: Query) -> Table:
        return _nars_views.build_belief_table(self.reasoner, query)

    @view("Procedures", Table)
    def draw_procedures(self, query: Query) -> Table:
        return _decision_views.build_procedure_table(self.reasoner, self.usage, query)

    @view("Decisions", Table)
    def draw_decisions(self, query: Query) -> Table:
        return _decision_views.build_decision_table(self.decisions, query)

    @view("Questions", Table)
    def draw_questions(self, query: Query) -> Table:
        rows = [(text, str(answer or "no answer yet")) for text, answer in reversed(self.questions.items())]
        return Table.of(("Question", "Best answer"), rows, query)

    @view("Concept network", Graph)
    def draw_network(self, query: Query) -> Graph:
        return _nars_views.build_concept_graph(self.reasoner, query)

    @view("Proof", Tree)
    def draw_proof(self, query: Query) -> Tree:
        try:
            proof = self.reasoner.explain(query.selected or next(reversed(self.questions), ""))
        except InputError:  # nothing is selected, or only a term
            return Tree("Select a belief or a question to see its proof.")
        return _nars_views.build_proof_tree(proof)
