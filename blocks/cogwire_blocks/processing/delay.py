from cogwire.runtime import Block, Dynamic, Input, MessageOutput, Milliseconds, SignalOutput
from cogwire_blocks.processing._output_link_check import require_link


class Delay(Block):
    """Forwards all events unchanged after a delay.

    Signals are sent from `out` and messages from `messages`. The delay may be an expression, such as `500 *
    (1 - value)`, which sends strong events first. In a cycle, it replaces the feedback link's 1 ms.
    """

    icon = "timer-sand"

    in_ = Input("Signals or messages.")
    out = SignalOutput("The delayed signals.")
    messages = MessageOutput("The delayed messages.")

    delay = Dynamic(Milliseconds(100, "The delay."))

    def run(self) -> None:
        frame, messages = self.in_.frame, self.in_.messages
        if (messages and not frame) or (self.messages.channels and frame and not messages):
            require_link(self, "messages" if messages else "out")
        self.out.send(frame)
        self.messages.send(messages)
