"""A plugin for tests: a block with selectable faults, and one with every type of view and control."""

import os
import subprocess
import sys
import time

import numpy as np

from cogwire.errors import InputError
from cogwire.runtime import (
    Action,
    Bars,
    Block,
    Button,
    Choice,
    Cloud,
    Drawing,
    Entry,
    Graph,
    Grid,
    Page,
    Paint,
    Shape,
    SignalInput,
    SignalOutput,
    Sketch,
    Slider,
    State,
    Table,
    Tree,
    view,
)


class FaultyBlock(Block):
    """Forwards its input after the fault that `mode` selects."""

    in_ = SignalInput("")
    out = SignalOutput("")
    mode = Choice(
        (
            "none",
            "raise",
            "fail_begin",
            "block_in_c",
            "print",
            "exit",
            "slow",
            "slow_view",
            "unserializable",
            "loop_forever",
        ),
        "",
    )

    handle = State(None)

    def begin(self):
        if self.mode == "unserializable":
            self.handle = object()
        if self.mode == "fail_begin":
            raise InputError("the device is missing")

    @view("Search", Page)
    def draw_search(self, query):
        if self.mode == "slow_view" and query.search == "long":
            print("drawing", flush=True)
            time.sleep(1.2)
        return Page(query.search)

    def run(self):
        if self.mode == "raise" and self.now >= 300:
            raise ValueError("no <b>good</b>")
        if self.mode == "block_in_c":
            child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(100)"])
            print("blocking", os.getpid(), child.pid, flush=True)
            sum(range(1 << 62))  # in C, so that no other thread of this process runs again
        if self.mode == "loop_forever" and self.now >= 300:
            print("looping", flush=True)
            while True:
                pass
        if self.mode == "print":
            print("output", sys.stdin.read())
            os.write(1, b"\xff\0" * 50_000 + b"\nraw\n")
        if self.mode == "exit":
            os._exit(3)
        if self.mode == "slow":
            sum(range(200_000))
        self.out.send(self.in_.frame)


class AllViewsBlock(Block):
    """Has every type of drawn view and control."""

    live = True
    received = State([])
    names = State({})

    def controls(self):
        return [
            Entry("line", "Line"),
            Button("go", "Go", "Left"),
            Slider("gain", "Gain", -1, 1, 0),
            Paint("paint", "Paint", 2, 3),
            Sketch("sketch", "Sketch", ["x"], 2000),
        ]

    def receive(self, control, value):
        if control == "line" and "!" in value:
            raise InputError("'!' is not allowed", column=value.index("!") + 1)
        if control == "rename":
            self.names[value[0]] = value[1]
        self.received.append([control, value])

    @view("Inputs", Page, shown=True)
    def draw_page(self, query):
        return Page("\n".join(f"{control} {value}" for control, value in self.received))

    @view("Rows", Table, shown=True, actions=[Action("rename", "Rename", "New name", 1)])
    def draw_table(self, query):
        rows = [(f"=row{n}", self.names.get(f"=row{n}", ""), n % 700) for n in range(1000)]
        return Table.of(("Key", "Name", "Size"), rows, query)

    @view("Selection", Tree, shown=True)
    def draw_tree(self, query):
        return Tree(query.selected, "note", [Tree("<b>leaf</b>")])

    @view("Network", Graph)
    def draw_graph(self, query):
        return Graph({"a": 1, "b": 0.5, "c": 0}, [("a", "b", "is"), ("b", "c", ""), ("a", "absent", "")])

    @view("Bars", Bars)
    def draw_bars(self, query):
        return Bars({f"id{n}": n / 1000 for n in range(1000)})

    @view("Cloud", Cloud)
    def draw_cloud(self, query):
        return Cloud({"big": 1.0, "small": 0.1})

    @view("Matrix", Grid)
    def draw_grid(self, query):
        return Grid(np.eye(2), ["r1", "r2"], ["c1", "c2"])

    @view("Shapes", Drawing)
    def draw_drawing(self, query):
        return Drawing(2, 1, [Shape("box", [(0, 0), (1, 1)], "red")])

    @view("Faulty", Page)
    def raise_error(self, query):
        raise KeyError("gone")
