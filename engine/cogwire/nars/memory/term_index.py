"""A path index: finds the stored terms that may unify with a pattern, without reading the others."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

from cogwire.nars.logic.unification import ATEMPORAL_OPS
from cogwire.nars.narsese.intern_table import compact_dict
from cogwire.nars.narsese.terms import INTERVAL, PLACEHOLDER_OP, UNORDERED, VARIABLE, Term


class Numbered(Protocol):
    serial: int
    """Increases with each item that is added."""


Item = TypeVar("Item", bound=Numbered)

MAX_PATH_DEPTH, MAX_INDEXED_ARGUMENTS = 8, 32  # higher values make the index more selective, and larger
NEGATION_STEP = "--0,"  # in a path


def _collect_leaves(term: Term, path: str, depth: int, leaves: list[tuple[str, Term]]) -> None:
    op = ATEMPORAL_OPS.get(term.op, term.op)
    unordered_path = f"{path}{op}," if op in UNORDERED else ""
    for index, arg in enumerate(term.args if unordered_path else term.args[:MAX_INDEXED_ARGUMENTS]):
        arg_path = unordered_path or f"{path}{op}{index},"
        if not arg.args:
            if arg.op not in (PLACEHOLDER_OP, INTERVAL):
                leaves.append((arg_path, arg))
        elif depth:
            _collect_leaves(arg, arg_path, depth - 1, leaves)


@lru_cache(maxsize=256)
def list_leaves(term: Term) -> list[tuple[str, Term]]:
    """Return each atom and variable of `term` with its path of connectors and argument indices."""
    leaves = [] if term.args else [("", term)]
    _collect_leaves(term, "", MAX_PATH_DEPTH, leaves)
    return leaves


@lru_cache(maxsize=4096)
def _list_prefixes(path: str) -> list[str]:
    return [path[: index + 1] for index, character in enumerate(path) if character == ","]


def _get_last_connector(path: str) -> str:
    return path[:-1].rpartition(",")[2].rstrip("0123456789")


@cache
def get_longest_path(pattern: Term) -> str:
    """Return the longest path in a rule's `pattern`. Only a term that has this path can match."""
    return max((path for path, _ in list_leaves(pattern)), key=len)


def _delete_item(items: list[Item], item: Item) -> None:
    del items[bisect_left(items, item.serial, key=attrgetter("serial"))]


class _Postings(dict[Term | None, Item | list[Item]]):
    """The items at one path, by the atom there; None stands for any variable. Most atoms have one item,
    which is stored without a list to save memory."""

    def add_item(self, atom: Term | None, item: Item) -> None:
        entry = self.setdefault(atom, item)
        if isinstance(entry, list):
            if entry[-1] is not item:
                entry.append(item)
        elif entry is not item:
            self[atom] = [entry, item]

    def remove_item(self, atom: Term | None, item: Item) -> None:
        entry = self[atom]
        if isinstance(entry, list):
            _delete_item(entry, item)
            if len(entry) == 1:
                self[atom] = entry[0]
        else:
            del self[atom]

    def get_items(self, atom: Term | None) -> Sequence[Item]:
        entry = self.get(atom)
        return () if entry is None else entry if isinstance(entry, list) else (entry,)


class TermIndex(Generic[Item]):
    """Lists each item under every atom of its term, by path. A lookup reads only the shortest list among
    the pattern's atoms, together with the items that have a variable on a prefix of that path."""

    def __init__(self) -> None:
        self._postings: dict[str, _Postings[Item]] = {}
        self._nonground_count = 0
        self._items_by_op: dict[str, list[Item]] = {}
        self.path_prefixes: Counter[str] = Counter({"": 1})
        """The number of paths in use that have each prefix."""

    def add_item(self, term: Term, item: Item) -> None:
        self._items_by_op.setdefault(ATEMPORAL_OPS.get(term.op, term.op), []).append(item)
        for path, leaf in list_leaves(term):
            if path not in self._postings:
                self._postings[path] = _Postings()
                self.path_prefixes.update(_list_prefixes(path))
            self._postings[path].add_item(None if leaf.op == VARIABLE else leaf, item)
        self._nonground_count += bool(term.variables)

    def remove_item(self, term: Term, item: Item) -> None:
        _delete_item(self._items_by_op[ATEMPORAL_OPS.get(term.op, term.op)], item)
        self._nonground_count -= bool(term.variables)
        keys = ((path, None if leaf.op == VARIABLE else leaf) for path, leaf in list_leaves(term))
        for path, key in dict.fromkeys(keys):
            self._postings[path].remove_item(key, item)
            if not self._postings[path]:
                del self._postings[path]
                for prefix in _list_prefixes(path):
                    self.path_prefixes[prefix] -= 1
                    if not self.path_prefixes[prefix]:
                        del self.path_prefixes[prefix]

    def compact_tables(self) -> None:
        for postings in self._postings.values():
            compact_dict(postings)

    def find_items(self, pattern: Term, limit: int) -> list[Item]:
        """Return up to `limit` items that may unify with `pattern`, the newest first."""
        all_items = self._items_by_op.get(ATEMPORAL_OPS.get(pattern.op, pattern.op))
        if not all_items:
            return []
        shortest: list[Sequence[Item]] = [all_items]
        min_count, postings = len(all_items) + 1, self._postings
        for path, leaf in list_leaves(pattern):
            if leaf.op == VARIABLE:
                continue
            lists = [items] if path in postings and (items := postings[path].get_items(leaf)) else []
            for prefix in _list_prefixes(path) if self._nonground_count else ():
                if prefix in postings and (items := postings[prefix].get_items(None)):
                    lists.append(items)
            if not lists:
                return []
            if (count := sum(map(len, lists))) < min_count:
                shortest, min_count = lists, count
        if len(shortest) == 1:
            return list(islice(reversed(shortest[0]), limit))
        return list(dict.fromkeys(islice(chain.from_iterable(map(reversed, shortest)), limit)))

    def count_unseen_roles(self, term: Term) -> int:
        """Return how many atoms of `term` occur in no item directly under the same connector."""
        return sum(
            _get_last_connector(path) not in map(_get_last_connector, self._iter_paths(atom))
            for path, atom in list_leaves(term)
        )

    def _iter_paths(self, atom: Term) -> Iterator[str]:
        return (path for path, postings in self._postings.items() if atom in postings)

    def iter_containing(self, atom: Term) -> Iterator[Item]:
        """Yield every item that contains `atom`, those with the shortest path to it first."""
        for path in sorted(self._iter_paths(atom), key=lambda path: (len(path), path)):
            yield from reversed(self._postings[path].get_items(atom))
