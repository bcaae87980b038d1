"""Proof trees: why a belief is held, and why a question has no answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cogwire.nars.control.backward_chaining import BackwardChainer, Node
from cogwire.nars.control.question_queue import MIN_DEDUCTION_WEIGHT
from cogwire.nars.logic.belief import MAX_PROOF_DEPTH, SUMMARY, Belief
from cogwire.nars.logic.rule_table import load_rule_table
from cogwire.nars.narsese.sentence import QUESTION, Sentence
from cogwire.nars.narsese.terms import COPULAS, IMAGES, atoms
from cogwire.nars.narsese.truth import Truth

UNANSWERED_RULE = "unanswered"
MAX_FAILURE_NODES, MAX_FAILURE_BRANCHES = 40, 6  # keep the tree of an unanswered question readable


@dataclass(frozen=True)
class Proof:
    """A sentence, the rule that derived it, and the proofs of its premises.

    For a question with no answer, `rule` is "unanswered" and the premises are the sub-questions at which the
    search failed. A "summary" stands for more steps than are stored; `note` says how many.
    """

    rule: str
    sentence: Sentence
    premises: tuple["Proof", ...] = ()
    note: str = ""

    @property
    def is_answered(self) -> bool:
        return self.rule != UNANSWERED_RULE

    @property
    def short_text(self) -> str:
        """The sentence, with its truth value rounded to three digits."""
        text, truth = self.sentence.text, self.sentence.truth
        return f"{text} {Truth(round(truth[0], 3), round(truth[1], 3))}" if truth else text

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Proof"]]:
        """Yield every step with its depth, in preorder."""
        yield depth, self
        for premise in self.premises:
            yield from premise.walk(depth + 1)

    def __str__(self) -> str:
        return "\n".join(
            f"{'  ' * depth}{step.sentence}  ({step.rule}{step.note and ': ' + step.note})"
            for depth, step in self.walk()
        )


def build_proof(belief: Belief, now: int) -> Proof:
    """Return the proof of `belief`. If a strong step rests on a weak inference, the root's note says so."""
    proof, weak_rules = _build_steps(belief, now, set(), 0), load_rule_table().weak_rule_names
    weak_rule = next((step.rule for _, step in proof.walk() if step.rule in weak_rules), proof.rule)
    if weak_rule == proof.rule:
        return proof
    return replace(proof, note="; ".join(filter(None, (proof.note, f"rests on a guess, by {weak_rule}"))))


def _build_steps(belief: Belief, now: int, visited: set[Belief], depth: int) -> Proof:
    sentence = belief.to_sentence(now)
    if belief in visited and belief.premises:
        return Proof(belief.rule, sentence, note="as above")
    if depth > MAX_PROOF_DEPTH:
        return Proof(belief.rule, sentence, note="and so on")
    visited.add(belief)
    note = "" if belief.time is None else f"at cycle {belief.time}"
    if belief.rule == SUMMARY and (count := belief.observation_count):
        note = f"{count} observations, from cycle {belief.oldest_input_time} to {belief.created}"
    premises = tuple(_build_steps(premise, now, visited, depth + 1) for premise in belief.premises)
    return Proof(belief.rule, sentence, premises, note)


def build_failure_tree(search: BackwardChainer, question: Sentence) -> Proof:
    """Return the unanswered sub-questions that would answer `question`, each under the one that raised it."""
    children: dict[Node, list[Node]] = {search.root: []}
    for node in sorted(search.nodes.values(), key=lambda node: -node.priority.tiebreaker):
        parent = node.parent
        while parent and parent not in children:
            parent = parent.parent
        if parent and _is_missing_premise(node, parent) and len(children[parent]) < MAX_FAILURE_BRANCHES:
            children[parent].append(node)
            children[node] = []
        if len(children) > MAX_FAILURE_NODES:
            break

    def build_tree(node: Node) -> Proof:
        sentence = question if node is search.root else Sentence(node.term, QUESTION, tense=question.tense)
        return Proof(UNANSWERED_RULE, sentence, tuple(map(build_tree, children[node])))

    return build_tree(search.root)


def _is_missing_premise(node: Node, parent: Node) -> bool:
    """Return whether a deduction lacks `node`. One that only restates `parent` is uninformative."""
    is_answered = any(answer.confidence > 0.5 or answer.is_input for answer in node.answers.values())
    if is_answered or node.priority.weight < MIN_DEDUCTION_WEIGHT:
        return False
    if node.term.op != parent.term.op and node.term.op in ("<->", "<=>", "--"):
        return False
    sides = node.term.args if node.term.op in COPULAS else ()
    if sides and (sides[0] is sides[1] or any(side.op in IMAGES for side in sides)):
        return False
    return set(atoms(node.term)) != set(atoms(parent.term))
