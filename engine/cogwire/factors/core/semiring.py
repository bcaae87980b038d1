"""The summary-product rule, which computes every message: multiply tables, then eliminate variables."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import inf, prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cogwire.errors import InputError

Array: TypeAlias = NDArray[Any]
Term: TypeAlias = tuple[Array, Sequence[Hashable]]  # a table, and the label of each axis

MAX_TABLE_CELLS = 1 << 25  # bounds memory
MAX_PRODUCT_CELLS = 1 << 33  # bounds the time of one join
_MIN_MATMUL_CELLS = 1 << 15  # below this, planning matrix products costs more than it saves
_MAX_CHUNK_CELLS = 1 << 20  # of a product that is materialized at once


class ImpossibleEvidence(InputError):
    def __init__(self, observed: Iterable[str] = ()) -> None:
        names = list(observed)
        listed = ", ".join(names[:12]) + ", …" * (len(names) > 12)
        super().__init__(
            f"the evidence on {listed} is impossible: it has probability 0; remove or soften some of it"
            if names
            else "the model is impossible: every assignment has probability 0; relax one of its tables"
        )


@dataclass(frozen=True)
class Semiring:
    """The operations of sum-product or max-product. The log-space semirings cannot underflow."""

    product: np.ufunc
    sum: np.ufunc
    quotient: np.ufunc
    zero: float
    min_divisor: float  # replaces zero in a divisor, so that 0 / 0 is 0

    def sum_by_slot(self, slots: Array, values: Array, slot_count: int) -> Array:
        if self.sum is np.add:
            return np.bincount(slots, values, slot_count)
        result = np.full(slot_count, self.zero)
        self.sum.at(result, slots, values)
        return result


SUM_PRODUCT = Semiring(np.multiply, np.add, np.divide, 0.0, 5e-324)
MAX_PRODUCT = Semiring(np.multiply, np.maximum, np.divide, 0.0, 5e-324)
LOG_SUM_PRODUCT = Semiring(np.add, np.logaddexp, np.subtract, -inf, -1e300)
LOG_MAX_PRODUCT = Semiring(np.add, np.maximum, np.subtract, -inf, -1e300)


def log(values: Array) -> Array:
    """`np.log` without the warning for 0."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def marginalize(terms: Sequence[Term], output: Sequence[Hashable], semiring: Semiring = SUM_PRODUCT) -> Array:
    """Return the product of `terms` as a table over `output`, with all other variables eliminated."""
    if len(terms) > 2:
        terms = eliminate_labels(terms, _get_sizes(terms).keys() - output, semiring)
    return _join_terms(terms, output, semiring)


def eliminate_labels(terms: Sequence[Term], labels: Collection[object], semiring: Semiring) -> Sequence[Term]:
    """Eliminate `labels` one at a time, the cheapest first, so that the full product is never built."""
    pending = [label for label in _get_sizes(terms) if label in labels]
    while pending:
        scopes = {label: _get_sizes([term for term in terms if label in term[1]]) for label in pending}
        label = min(pending, key=lambda candidate: prod(scopes[candidate].values()))
        unaffected = [term for term in terms if label not in term[1]]
        needed = _get_sizes(unaffected)
        output = [other for other in scopes[label] if other in needed or other not in pending]
        joined = _join_terms([term for term in terms if label in term[1]], output, semiring)
        terms = [*unaffected, (joined, output)]
        pending = [other for other in pending if other in output or other not in scopes[label]]
    return terms


def align_axes(term: Term, labels: Sequence[Hashable]) -> Array:
    """Return a view of the term's table with an axis for each of `labels`; missing axes have length 1."""
    table, axes = term
    if axes == labels:
        return table
    order = [axes.index(label) for label in labels if label in axes]
    return table.transpose(order)[(*(slice(None) if label in axes else None for label in labels), ...)]


def _get_sizes(terms: Sequence[Term]) -> dict[Hashable, int]:
    return {label: size for table, labels in terms for label, size in zip(labels, table.shape, strict=True)}


def _join_terms(terms: Sequence[Term], output: Sequence[Hashable], semiring: Semiring) -> Array:
    sizes = _get_sizes(terms)
    cell_count = prod(sizes.values())
    if is_large := cell_count > _MIN_MATMUL_CELLS:
        if cell_count > MAX_PRODUCT_CELLS or prod(sizes[label] for label in output) > MAX_TABLE_CELLS:
            raise InputError(f"a product of {cell_count:.2g} cells is too large; use fewer variables")
        is_max_join = semiring is MAX_PRODUCT and len(terms) > 1 and len(output) < len(sizes)
        if is_max_join and all(((table == 0) | (table == 1)).all() for table, _ in terms):
            return np.asarray(np.minimum(_join_terms(terms, output, SUM_PRODUCT), 1))  # matmul is far faster
    if semiring is SUM_PRODUCT and len(terms) < 32:  # einsum's limit
        indices = {label: index for index, label in enumerate(sizes)}
        operands: list[Any] = []
        for table, labels in terms:
            operands += table, [indices[label] for label in labels]
        use_matmul = is_large and not any(all(label in term[1] for term in terms) for label in output)
        return np.asarray(np.einsum(*operands, [indices[label] for label in output], optimize=use_matmul))
    order = (*(label for label in sizes if label not in output), *output)
    tables = [align_axes(term, order) for term in terms]
    if not (reduced_axes := tuple(range(len(order) - len(output)))):
        return np.asarray(reduce(semiring.product, tables))
    if cell_count <= _MAX_CHUNK_CELLS:
        return np.asarray(semiring.sum.reduce(reduce(semiring.product, tables), reduced_axes))
    result = np.full([sizes[label] for label in output], semiring.zero)
    _accumulate_product(result, tables, semiring)
    return result


def _accumulate_product(result: Array, tables: Sequence[Array], semiring: Semiring) -> None:
    """Reduce the leading axes of a large product into `result`, one slice at a time."""
    shape = np.broadcast_shapes(*(table.shape for table in tables))
    reduced_axes = tuple(range(len(shape) - result.ndim))
    if reduced_axes and prod(shape) > _MAX_CHUNK_CELLS:
        for row in range(shape[0]):
            _accumulate_product(result, [table[row % len(table)] for table in tables], semiring)
        return
    if not reduced_axes:  # facts are sparse, so most rows of a slice can be skipped
        support = [_find_support(tables, axis, semiring.zero) for axis in range(result.ndim)]
        if prod(map(len, support)) < result.size / 8:
            index = np.ix_(*support)
            parts = (np.broadcast_to(table, shape)[index] for table in tables)
            result[index] = semiring.sum(result[index], reduce(semiring.product, parts))
            return
    product = reduce(semiring.product, tables)
    semiring.sum(result, semiring.sum.reduce(product, reduced_axes) if reduced_axes else product, out=result)


def _find_support(tables: Sequence[Array], axis: int, zero: float) -> Array:
    """Return the indices along `axis` at which no table is all zero."""
    other_axes = tuple(other for other in range(tables[0].ndim) if other != axis)
    return np.flatnonzero(reduce(np.logical_and, ((table != zero).any(other_axes) for table in tables)))
