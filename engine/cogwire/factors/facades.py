"""The memories that are constructed from text: a parser in front of a model."""

from collections.abc import Collection

from cogwire.factors.models.semantic_memory import NaiveBayesMemory
from cogwire.factors.parsers.concept_parser import parse_concepts
from cogwire.factors.parsers.rule_parser import parse_program
from cogwire.factors.rules.working_memory import ProductionSystem


class SemanticMemory(NaiveBayesMemory):
    def __init__(
        self, text: str = "", concept: str = "concept", numeric: Collection[str] = (), smoothing: float = 0.5
    ) -> None:
        super().__init__(parse_concepts(text, concept), concept, numeric, smoothing)


class WorkingMemory(ProductionSystem):
    def __init__(self, text: str = "") -> None:
        super().__init__()
        if text:
            self.load(text)

    def load(self, text: str, source: str = "") -> None:
        """Replace the program of `source` with `text`. Existing facts are retained."""
        self.load_program(parse_program(text), source)
