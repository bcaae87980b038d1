"""Markov random fields over images: a variable for each pixel, with Potts factors to its four neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cogwire.errors import InputError
from cogwire.factors.core import Array, FactorGraph, Factors, Variable
from cogwire.factors.inference.solver import Beliefs, Solver

MAX_ENTRY_COUNT = 1 << 23  # pixels × labels; bounds memory
MAX_EXACT_PIXELS, MAX_EXACT_CELLS = 100, 1_000_000  # a grid's junction tree grows exponentially with its side
DEFAULT_SWEEPS = 60  # trades time against convergence
MIN_MATCH_LIKELIHOOD = 0.02  # since a pixel of one view may be occluded in the other
PIXEL_VARIABLE, CAUSE_VARIABLE = "pixel", "cause"


@dataclass(frozen=True)
class Field:
    beliefs: Beliefs
    shape: tuple[int, ...]

    @property
    def marginals(self) -> Array:
        """The probabilities by row, column and label."""
        return self.beliefs[PIXEL_VARIABLE].reshape(*self.shape, -1)

    @property
    def labels(self) -> Array:
        return np.asarray(self.marginals.argmax(-1))

    @property
    def mean(self) -> Array:
        """The expected label, as a fraction of the highest. With two labels, the probability of label 1."""
        return np.asarray(self.marginals @ np.linspace(0, 1, self.marginals.shape[-1]))

    @property
    def causes(self) -> dict[str, float]:
        return self.beliefs.of(CAUSE_VARIABLE) if CAUSE_VARIABLE in self.beliefs else {}


def denoise(
    picture: ArrayLike,
    reliability: float = 0.9,
    agreement: float = 3.0,
    contrast: float = 0.0,
    levels: int = 2,
    causes: Mapping[str, tuple[float, ArrayLike]] | None = None,
    sweeps: int = DEFAULT_SWEEPS,
) -> Field:
    """Infer the grey levels of `picture`, whose values are in [0, 1], or NaN for a missing pixel.

    `causes` are competing top-down hypotheses, each with its prior weight and its expected image. They are
    in the same graph, so they fill in pixels and the pixels weight them, with nothing counted twice.
    """
    image = to_image(picture)
    graph = _create_grid(image, levels, agreement, contrast)
    if causes:
        cause_id = graph.add(Variable.symbolic(CAUSE_VARIABLE, causes))
        graph.factor([CAUSE_VARIABLE], [weight for weight, _ in causes.values()])
        _check_size(image.size * levels * len(causes))
        expected = (to_image(values, image.shape) for _, values in causes.values())
        tables = [_compute_likelihoods(e, levels, 1.0 if levels == 2 else reliability).T for e in expected]
        scopes = np.array([np.full(image.size, cause_id), np.arange(image.size)])
        graph.factors.append(Factors(scopes, np.array(tables), (True, True), (True, True)))
    return _solve_field(graph, _compute_likelihoods(image, levels, reliability), image, sweeps)


def stereo(
    left: ArrayLike,
    right: ArrayLike,
    disparities: int = 8,
    noise: float = 0.05,
    agreement: float = 3.0,
    contrast: float = 0.0,
    sweeps: int = DEFAULT_SWEEPS,
) -> Field:
    """Infer the disparity of each pixel of `left`: how many columns further left it is in `right`."""
    image = to_image(left)
    other = to_image(right, image.shape)
    graph = _create_grid(image, disparities, agreement, contrast)
    padded = np.pad(other, ((0, 0), (disparities, 0)), constant_values=np.nan)
    shifted = [padded[:, disparities - shift :][:, : image.shape[1]] for shift in range(disparities)]
    match = MIN_MATCH_LIKELIHOOD + np.exp(-0.5 * ((np.stack(shifted, -1) - image[..., None]) / noise) ** 2)
    # A match outside the other view equals the best one, so that borders favour no disparity.
    best = np.nan_to_num(match, nan=MIN_MATCH_LIKELIHOOD).max(-1, keepdims=True)
    return _solve_field(graph, np.where(np.isnan(match), best, match).reshape(image.size, -1), image, sweeps)


def to_image(values: ArrayLike, expected_shape: tuple[int, ...] | None = None) -> Array:
    image = np.asarray(values, float)
    if image.ndim != 2 or not image.size:
        raise InputError(f"an image must have rows and columns of grey values, got the shape {image.shape}")
    if (invalid := image[(image < -1) | (image > 2)]).size:  # noise may take a value somewhat out of range
        raise InputError(f"a pixel is {invalid[0]:g}; scale the image from 0 to 1, as with value / 255")
    if expected_shape not in (None, image.shape):
        raise InputError(f"the images have the shapes {expected_shape} and {image.shape}; use the same size")
    return np.asarray(np.clip(image, 0, 1))


def _check_size(count: int) -> None:
    if count > MAX_ENTRY_COUNT:
        raise InputError(f"pixels × labels is {count:,}, over {MAX_ENTRY_COUNT:,}; use a smaller image")


def _compute_likelihoods(image: Array, level_count: int, reliability: float) -> Array:
    """Return P(value | level) for each pixel and level. A value between two levels is interpolated."""
    weights = np.maximum(1 - abs(image.reshape(-1, 1) * (level_count - 1) - np.arange(level_count)), 0)
    likelihoods = weights * reliability + (1 - weights) * (1 - reliability) / (level_count - 1)
    return np.asarray(np.nan_to_num(likelihoods, nan=1 / level_count))


def _create_grid(image: Array, label_count: int, agreement: float, contrast: float) -> FactorGraph:
    """With `contrast`, `agreement` decays across the edges of `image`: a conditional random field."""
    if label_count < 2:
        raise InputError(f"levels and disparities must be >= 2, got {label_count}")
    _check_size(image.size * label_count)
    graph = FactorGraph()
    graph.add(Variable.from_range(PIXEL_VARIABLE, 0, label_count - 1), copy_count=image.size)
    ids = np.arange(image.size).reshape(image.shape)
    for first, second in (np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1, :], np.s_[1:, :]):
        edges = np.nan_to_num(image[first] - image[second]) ** 2 if contrast else 0.0
        graph.add_potts_factors(ids[first], ids[second], 1 + (agreement - 1) * np.exp(-contrast * edges))
    return graph


def _solve_field(graph: FactorGraph, weights: Array, image: Array, sweeps: int) -> Field:
    solver = Solver(graph, budget=MAX_EXACT_CELLS if image.size <= MAX_EXACT_PIXELS else 0)
    return Field(solver.solve({PIXEL_VARIABLE: weights}, sweeps, damping=0.1, tolerance=1e-3), image.shape)
