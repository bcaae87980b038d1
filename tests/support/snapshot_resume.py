"""Run as a program: restores snapshots of circuits, and prints the records that follow."""

import json
import sys
from pathlib import Path

from cogwire.io.archive import Archive
from cogwire.runtime import Player
from cogwire.runtime.replay.snapshots import restore_snapshot
from tests.support.circuits import create_run


def to_json_data(records):
    return json.loads(json.dumps([record[:4] for record in records], default=lambda value: value.tolist()))


def run_to_end(run, until):
    Player(run, until=until).play()
    run.finish()


if __name__ == "__main__":
    circuit, until, *snapshots = sys.argv[1:]
    results = []
    for snapshot in snapshots:
        run, records = create_run(Path(circuit))
        with run:
            restore_snapshot(run, Archive.load(Path(snapshot), "snapshot"))
            run_to_end(run, int(until))
        results.append(to_json_data(records))
    print(json.dumps(results))
