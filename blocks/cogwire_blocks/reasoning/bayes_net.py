from functools import lru_cache
from pathlib import Path

from cogwire.errors import InputError, attach_location
from cogwire.factors import Network, parse_any_network
from cogwire.io.text_files import read_text
from cogwire.runtime import File, SignalOutput, Text, Texts
from cogwire_blocks.reasoning._marginals_block import MarginalsBlock, to_levels

DEFAULT_TEXT = """\
rain: yes 0.2, no 0.8
wet | rain: yes, no
    yes: 0.9, 0.1
    no: 0.1, 0.9
"""

# A run reuses what its check has parsed. The block never changes a network, so one can be shared.
_parse_cached = lru_cache(maxsize=2)(parse_any_network)


def _read_file(path: Path) -> Network:
    with attach_location(path):
        return _parse_cached(read_text(path), path.suffix)


class BayesNet(MarginalsBlock):
    """A Bayesian network: evidence in, marginal probabilities out.

    Evidence is `smoke=yes`, `smoke yes`, or just `smoke`. Its level is the state's likelihood, and the other
    states divide the remainder of 1. A bare state, such as a pattern's name with its match score, is soft
    evidence too. Typed evidence accumulates: `smoke=?` clears one finding, and `clear` all.

    Give a BIF file, or write the network: a line for each variable, as in `rain: yes 0.2, no 0.8` or
    `wet | rain: yes, no`, and below the latter a row for each state of its parents, as in `yes: 0.9, 0.1`.
    """

    icon = "graph-outline"

    likeliest = SignalOutput("The most probable joint assignment: one state of each variable.")

    text = Text(DEFAULT_TEXT, "The network.", "network", check=lambda t: t.strip() and parse_any_network(t))
    path = File("A file in BIF or this notation.", patterns="*.bif *.txt", check=_read_file, excludes="text")
    targets = Texts((), "Report only these variables.")

    _source: object = None

    def check(self) -> None:
        if not (self.path or self.text.strip()):
            raise InputError("text and path are both empty; write a network in text, or set path")
        if self.targets and not self.path:
            self._resolve_targets(parse_any_network(self.text))

    def configure(self) -> None:
        if self._source != (self.path or self.text):
            self._network = network = _read_file(self.path) if self.path else parse_any_network(self.text)
            self._source = self.path or self.text
            self.layers.set(self.key, lambda: network)
        self._target_names = self._resolve_targets(self._network)
        super().configure()

    def _resolve_targets(self, network: Network) -> list[str]:
        return [network[name].name for name in self.targets or network.nodes]

    def run(self) -> None:
        self.read_input()
        beliefs = self.compute_beliefs()
        self.report_method(beliefs)
        self.out.hold(to_levels(beliefs, self._target_names), repeat=self.has_new_evidence)
        if self.likeliest.has_listeners:
            best = self.compute_beliefs(maximise=True).best()
            self.likeliest.hold({f"{name}={best[name]}": 1.0 for name in self._target_names}, repeat=False)
