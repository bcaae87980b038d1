"""Pattern spaces: memories that learn in one pass, match approximately, and expand patterns into features."""

from cogwire.patterns.knn_classifier import KnnClassifier, Neighbour
from cogwire.patterns.pattern_space import LearningResult, PatternSpace
from cogwire.patterns.sequence_space import SequenceSpace
from cogwire.patterns.set_space import Contribution, SetSpace
from cogwire.patterns.settings import Learning, Matching, Mode, Timing
from cogwire.patterns.tempo_estimation import Fit
from cogwire.patterns.temporal_space import Event, TemporalSpace

__all__ = [
    "Contribution",
    "Event",
    "Fit",
    "KnnClassifier",
    "Learning",
    "LearningResult",
    "Matching",
    "Mode",
    "Neighbour",
    "PatternSpace",
    "SequenceSpace",
    "SetSpace",
    "TemporalSpace",
    "Timing",
]
