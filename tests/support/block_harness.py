"""Runs one block between a script of input events and print blocks."""

import json

from cogwire.runtime import Player, Query
from tests.support.circuits import create_run, list_events


def format_circuit(block_type, settings, script=None, ports=("out",), directory=None):
    """`script` maps times to frames. Each port goes to a print block of its own name."""
    links = [f"it.{port} -> {port}" for port in ports]
    blocks = [f'blocks.{port}.type = "print"' for port in ports]
    for port, frames in ({"in": script} if script and "in" not in script else script or {}).items():
        lines = [json.dumps({"t": t, "events": frame}) for t, frame in frames.items()]
        (directory / f"{port}.jsonl").write_text("\n".join(lines))
        links.append(f"to_{port} -> it.{port}")
        blocks.append(f'blocks.to_{port} = {{type = "log_in", path = "{port}.jsonl"}}')
    table = [
        f"{key} = {json.dumps(value, default=str, ensure_ascii=False)}" for key, value in settings.items()
    ]
    return "\n".join(
        [f"links = {json.dumps(links)}", *blocks, "[blocks.it]", f'type = "{block_type}"', *table]
    )


class Harness:
    """A finished run of one block, with its events, metrics, notices and views."""

    def __init__(
        self,
        block_type,
        /,
        script=None,
        directory=None,
        ports=("out",),
        seed=0,
        until=float("inf"),
        **settings,
    ):
        self.notices = []
        text = format_circuit(block_type, settings, script, ports, directory)
        run, self.records = create_run(
            text, directory, seed=seed, on_notice=lambda notice: self.notices.append(notice.text)
        )
        self.block = run["it"]
        with run:
            Player(run, until=until).play()
            run.finish()

    def get_events(self, port="out", zeros=False):
        return [(t, id, convert_level(value)) for t, id, value in list_events(self.records, port, zeros)]

    def get_ids(self, port="out"):
        return [id for _, id, _ in self.get_events(port)]

    def get_frames(self, port="out"):
        frames = {}
        for t, id, value in self.get_events(port):
            frames.setdefault(t, {})[id] = value
        return list(frames.values())

    @property
    def metrics(self):
        return {record.id: record.value for record in self.records if record.block == "it"}

    def draw_view(self, title):
        return next(view for view in self.block.views() if view.title == title).draw(self.block, Query())


def convert_level(value):
    return value.tolist() if hasattr(value, "tolist") else value


def run_with_controls(block_type, control_inputs, ports=("out",), **settings):
    """Return the events and notices of a run with `control_inputs`, each a time, a control and a value."""
    notices = []
    run, records = create_run(
        format_circuit(block_type, settings, ports=ports), interactive=True, on_notice=notices.append
    )
    with run:
        for t, control, value in control_inputs:
            run.schedule_entry(t, "it", control, value)
        run.advance()
    events = [(t, id, convert_level(value)) for t, id, value in list_events(records, zeros=True)]
    return events, [notice.text for notice in notices]
