"""Approximate inference: damped loopy belief propagation. It needs memory only for factors and messages."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from cogwire.factors.core import Array, Factors, ImpossibleEvidence, log
from cogwire.factors.core.semiring import MAX_PRODUCT, SUM_PRODUCT

LOG_ZERO = -1e8  # finite, so that one factor's message can be subtracted from a variable's belief
_ZERO_BOUND = LOG_ZERO / 2  # a smaller sum of logs contains LOG_ZERO
MAX_CHUNK_ENTRIES = 1 << 14  # of a message array, so that an update stays in the processor's cache


class LoopyPropagation:
    def __init__(self, sizes: Sequence[int], factors: Iterable[Factors], maximise: bool) -> None:
        self._sizes = np.array(sizes)
        self._starts = self._sizes.cumsum() - self._sizes
        self._semiring = MAX_PRODUCT if maximise else SUM_PRODUCT
        self._chunks: list[tuple[Factors, list[tuple[Array, Array]]]] = []
        for group in _stack_factors(factors):
            shape = self._sizes[group.scopes[:, 0]].tolist()
            step = max(MAX_CHUNK_ENTRIES // max(shape), 1)
            for first in range(0, group.scopes.shape[1], step):
                chunk = group.select_columns(slice(first, first + step))
                edges = zip(self._starts[chunk.scopes], shape, strict=True)
                self._chunks.append((chunk, [(starts, np.arange(size)[:, None]) for starts, size in edges]))

    def solve(self, weights: Array, sweeps: int, damping: float, tolerance: float) -> tuple[Array, int, bool]:
        """Return the concatenated marginals, the sweep count, and whether the messages converged."""
        beliefs = np.maximum(log(weights), LOG_ZERO)
        sent = [[np.zeros(np.broadcast(*edge).shape) for edge in edges] for _, edges in self._chunks]
        sweep, change = 0, np.inf
        while sweep < sweeps and change > tolerance:
            change, rate = 0.0, damping * (sweep > 0)
            for (chunk, edges), messages in zip(self._chunks, sent, strict=True):
                entries = [starts + states for starts, states in edges]
                change = max(change, self._send_messages(chunk, entries, messages, beliefs, rate))
            sweep += 1
        maxima = np.maximum.reduceat(beliefs, self._starts)
        if maxima.min() < _ZERO_BOUND:
            raise ImpossibleEvidence
        marginals = _to_weights(beliefs, maxima.repeat(self._sizes), -700)
        totals = self._semiring.sum.reduceat(marginals, self._starts)
        return marginals / totals.repeat(self._sizes), sweep, bool(change <= tolerance)

    def _send_messages(
        self, chunk: Factors, entries: Sequence[Array], messages: list[Array], beliefs: Array, damping: float
    ) -> float:
        """Update `messages` and `beliefs` in place, and return the largest change."""
        incoming = []
        for indices, message in zip(entries, messages, strict=True):
            cavity = beliefs.take(indices) - message
            incoming.append(_to_weights(cavity, cavity.max(0), -500 / len(entries)))
        change = 0.0
        for edge, previous in enumerate(messages):
            if not chunk.sends[edge]:
                continue
            message = chunk.compute_messages(edge, incoming, self._semiring)
            if not (maxima := message.max(0)).all():
                raise ImpossibleEvidence
            step = np.maximum(log(message / maxima), LOG_ZERO) - previous
            change = max(change, step.max(), -step.min())
            if damping:
                step *= 1 - damping if change < -_ZERO_BOUND else np.where(step < _ZERO_BOUND, 1, 1 - damping)
            np.add.at(beliefs, entries[edge].ravel(), step.ravel())
            previous += step
        return change


def _to_weights(logs: Array, maxima: Array, min_log: float) -> Array:
    """Only `LOG_ZERO` becomes 0. The rest is clamped to `min_log`, so that underflow excludes no state."""
    return np.asarray(np.exp(np.maximum(logs - maxima, min_log)) * (logs > _ZERO_BOUND))


def _stack_factors(factors: Iterable[Factors]) -> Iterator[Factors]:
    """Stack single factors of one shape, so that their messages are computed together."""
    groups: dict[object, list[Factors]] = {}
    for factor in factors:
        if type(factor) is Factors and factor.scopes.shape[1] == 1:
            groups.setdefault((factor.tables.shape, factor.receives, factor.sends), []).append(factor)
        else:
            yield factor
    for group in groups.values():
        tables = np.concatenate([factor.tables for factor in group], -1)
        tables = tables[..., :1] if (tables == tables[..., :1]).all() else tables
        yield replace(group[0], scopes=np.hstack([factor.scopes for factor in group]), tables=tables)
