from cogwire.runtime import (
    Block,
    Choice,
    Expression,
    Flag,
    Input,
    Integer,
    Page,
    Query,
    State,
    Text,
    Texts,
    Verdict,
    compile_id_filter,
    describe,
    is_on,
    view,
)


class Expect(Block):
    """Asserts an outcome. The block is green while it holds, and a headless run exits with 1 if it fails.

    It tests the events with a given id, or the messages with a given text, except releases. For a message,
    `value` holds its fields, as in `value['confidence'] > 0.7`. The test must pass `ever`, `always` (and at
    least once), `never`, or `finally`: for the last such event.
    """

    category = "outputs"
    icon = "check-decagram-outline"

    in_ = Input("The events to test.")

    id = Text("*", "The events to test; * is a wildcard.", restart=True)
    that = Expression("true", "The test, such as value > 0.8 and t < 5000.", "flag", restart=True)
    when = Choice(("ever", "always", "never", "finally"), "When the test must pass.")
    times = Integer(1, "How often it must pass, for `ever`.", low=1, advanced=True)
    as_written = Flag(False, "Skip for other data, --set, --seed, --until or --load-state.", advanced=True)
    written_for = Text("", "Identifies the original data; set on saving with other data.", advanced=True)
    student_inputs = Texts((), "The inputs that `cogwire grade` takes from a student's copy.", advanced=True)

    pass_count = State(0)
    first_pass = State("")
    first_failure = State("")
    latest = State("")
    latest_passed = State(False)

    def configure(self) -> None:
        self._matches_id = compile_id_filter([self.id])

    def run(self) -> None:
        for id, value in self.in_.list_events():
            if is_on(value) and self._matches_id(id):
                self.latest = f"{id} with {describe(value)} at {self.now:,} ms"
                self.latest_passed = self.that(id, value)
                self.pass_count += self.latest_passed
                if self.latest_passed:
                    self.first_pass = self.first_pass or self.latest
                else:
                    self.first_failure = self.first_failure or self.latest

    def verdict(self) -> Verdict:
        is_met, witness = {
            "ever": (self.pass_count >= self.times, self.first_pass or self.latest),
            "always": (self.pass_count > 0 and not self.first_failure, self.first_failure or self.latest),
            "never": (self.pass_count == 0, self.first_pass or self.latest),
            "finally": (self.latest_passed, self.latest),
        }[self.when]
        test = "" if self.settings["that"] == "true" else f" with {self.settings['that']}"
        quantifier = f"{self.times:,} times" if self.when == "ever" and self.times > 1 else self.when
        outcome = f"got {witness}" if witness else "no such event came"
        if quantifier != self.when:
            outcome = f"it came {self.pass_count:,} times"
        return Verdict(is_met, f"expected {self.id}{test}, {quantifier}; {outcome}", self.as_written)

    @view("Expectation", Page)
    def draw_verdict(self, query: Query) -> Page:
        verdict = self.verdict()
        return Page(f"{'Met' if verdict.met else 'Not met'}: {verdict.text}")
