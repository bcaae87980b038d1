from cogwire.runtime import Block, Expression, Flag, Input, Lines, is_on


class Print(Block):
    """Prints a line for each event: to standard output in a headless run, and to a view in the editor."""

    category = "outputs"
    icon = "text-box-outline"

    in_ = Input("Signals or messages.")

    zeros = Flag(True, "Also print releases.")
    format = Expression("''", "A custom line, such as f'{id} is {value:.2f}'.", "text", advanced=True)

    lines = Lines("Printed", shown=True)

    def run(self) -> None:
        for id, level in self.in_.frame.items():
            if self.zeros or is_on(level):
                self.report(id, level, self.format(id, level))
        for message in self.in_.messages:
            self.report(message.text, message.fields(), self.format(message.text))
