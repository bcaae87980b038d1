"""A non-axiomatic reasoning system (NARS): NAL-1 to 9, in the Narsese of both OpenNARS and ONA."""

from cogwire.nars.explanations import Proof
from cogwire.nars.logic.belief import Belief
from cogwire.nars.memory_queries import Counts, Network
from cogwire.nars.narsese.parser import NarseseError, parse_term
from cogwire.nars.narsese.sentence import PRESENT, Sentence, parse
from cogwire.nars.narsese.terms import Term, atom, atoms, compound, operation, operation_parts, statement
from cogwire.nars.narsese.truth import Truth
from cogwire.nars.perception.batch import Batch
from cogwire.nars.perception.patch_encoding import MAX_SIDE_LENGTH
from cogwire.nars.reasoner import Reasoner
from cogwire.nars.reports import Answer, Execution, Report
from cogwire.nars.settings import LEARNING_MODES, Settings
from cogwire.nars.shell.script_parser import Command, read_line, read_script

__all__ = [
    "LEARNING_MODES",
    "MAX_SIDE_LENGTH",
    "PRESENT",
    "Answer",
    "Batch",
    "Belief",
    "Command",
    "Counts",
    "Execution",
    "NarseseError",
    "Network",
    "Proof",
    "Reasoner",
    "Report",
    "Sentence",
    "Settings",
    "Term",
    "Truth",
    "atom",
    "atoms",
    "compound",
    "operation",
    "operation_parts",
    "parse",
    "parse_term",
    "read_line",
    "read_script",
    "statement",
]
