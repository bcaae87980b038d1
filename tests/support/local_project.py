"""One circuit for each kind of code that imports modules from the circuit's directory."""

from textwrap import dedent

from tests.support.circuits import list_events

BLOCK_SOURCE = """
    import json
    import parts.scale
    from cogwire.runtime import Block, SignalOutput

    class Source(Block):
        out = SignalOutput("The value.")

        def begin(self):
            self.wake_after(0)

        def run(self):
            from constants import get_value  # long after the file was loaded

            self.out.send({"score": json.loads("1") * parts.scale.FACTOR * get_value()})
"""
ENVIRONMENT_SOURCE = """
    import gymnasium
    from constants import get_value

    class Maze(gymnasium.Env):
        action_space = observation_space = gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, get_value(), False, False, {}
"""
OUTPUT_BLOCKS = 'blocks.result.type = "score"\nblocks.show.type = "print"\n'
CIRCUITS_BY_KIND = {
    "block": 'links = ["source -> result", "source -> show"]\nblocks.source.type = "source"',
    "environment": """
        links = ["policy -> world", "world.score -> result", "world.score -> show"]
        blocks.policy = {type = "narsese_in", text = "^a0. :|:", start = 1}
        blocks.world = {type = "gym", environment = "maze:Maze-v0", steps = 1}
    """,
    "python": """
        links = ["input -> code", "code -> result", "code -> show"]
        blocks.input = {type = "data_gen", count = 1}
        blocks.code.type = "python"
        blocks.code.code = "import constants\\ndef run(): return {'score': constants.get_value()}"
    """,
}


def write_project(directory, kind, value):
    marker_path = str(directory / "imported")
    files = {
        "circuit.toml": f"format = 1\n{dedent(CIRCUITS_BY_KIND[kind])}\n{OUTPUT_BLOCKS}",
        "source.py": BLOCK_SOURCE,
        "maze.py": 'import gymnasium\ngymnasium.register("Maze-v0", entry_point="maze_class:Maze")',
        "maze_class.py": ENVIRONMENT_SOURCE,
        "constants.py": f"open({marker_path!r}, 'w').close()\ndef get_value(): return {value}",
        "parts/__init__.py": "",
        "parts/scale.py": "from .unit import FACTOR",
        "parts/unit.py": "FACTOR = 1.0",
        "json.py": "raise SystemExit('the standard library has priority')",
    }
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(dedent(text))
    return directory / "circuit.toml"


def get_score(records):
    return {id: value for _, id, value in list_events(records, "result")}["score"]
