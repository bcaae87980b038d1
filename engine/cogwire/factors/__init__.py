"""Factor graphs: probabilistic, symbolic and continuous models on the summary-product algorithm."""

# mypy: implicit-reexport
# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogwire.factors.core import Array, FactorGraph, Function, ImpossibleEvidence, Variable, resolve_name
    from cogwire.factors.core.evidence import read_evidence, rejoin_label, split_id
    from cogwire.factors.facades import SemanticMemory, WorkingMemory
    from cogwire.factors.inference.solver import DEFAULT_CELL_BUDGET, DEFAULT_ITERATIONS, Beliefs, Solver
    from cogwire.factors.models.bayesian_network import Network
    from cogwire.factors.models.constraint_solver import DEFAULT_SEARCH_STEPS, Constraints
    from cogwire.factors.models.episodic_memory import EpisodicMemory, RetrievedEpisode
    from cogwire.factors.models.grid_filter import Tracker
    from cogwire.factors.models.hidden_markov import Chain, Filter
    from cogwire.factors.models.joint_model import Layers
    from cogwire.factors.models.markov_random_field import DEFAULT_SWEEPS, Field, denoise, stereo, to_image
    from cogwire.factors.models.occupancy_scene import AXES, MAX_OBJECT_COUNT, Scene, Solid, shapes_in
    from cogwire.factors.parsers.bif import parse_bif
    from cogwire.factors.parsers.concept_parser import parse_concepts
    from cogwire.factors.parsers.constraint_parser import parse_constraints
    from cogwire.factors.parsers.hmm_parser import parse_chain
    from cogwire.factors.parsers.network_parser import parse_any_network, parse_network, read_network
    from cogwire.factors.parsers.scene_commands import imagine
    from cogwire.factors.rules.open_predicates import DEFAULT_ROUNDS, RULE_SOURCE
    from cogwire.factors.rules.syntax_tree import parse_fact

_NAMES_BY_MODULE = {
    "core": ["Array", "FactorGraph", "Function", "ImpossibleEvidence", "Variable", "resolve_name"],
    "core.evidence": ["read_evidence", "rejoin_label", "split_id"],
    "facades": ["SemanticMemory", "WorkingMemory"],
    "inference.solver": ["DEFAULT_CELL_BUDGET", "DEFAULT_ITERATIONS", "Beliefs", "Solver"],
    "models.bayesian_network": ["Network"],
    "models.constraint_solver": ["DEFAULT_SEARCH_STEPS", "Constraints"],
    "models.episodic_memory": ["EpisodicMemory", "RetrievedEpisode"],
    "models.grid_filter": ["Tracker"],
    "models.hidden_markov": ["Chain", "Filter"],
    "models.joint_model": ["Layers"],
    "models.markov_random_field": ["DEFAULT_SWEEPS", "Field", "denoise", "stereo", "to_image"],
    "models.occupancy_scene": ["AXES", "MAX_OBJECT_COUNT", "Scene", "Solid", "shapes_in"],
    "parsers.bif": ["parse_bif"],
    "parsers.concept_parser": ["parse_concepts"],
    "parsers.constraint_parser": ["parse_constraints"],
    "parsers.hmm_parser": ["parse_chain"],
    "parsers.network_parser": ["parse_any_network", "parse_network", "read_network"],
    "parsers.scene_commands": ["imagine"],
    "rules.open_predicates": ["DEFAULT_ROUNDS", "RULE_SOURCE"],
    "rules.syntax_tree": ["parse_fact"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = sorted(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a network query does not load rules, memories and imagery.
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)
