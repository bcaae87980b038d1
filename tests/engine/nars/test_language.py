"""Language is learned from pairs of words and meanings, by the general rules."""

import random
from pathlib import Path

import pytest

from cogwire.nars import NarseseError, Reasoner, parse
from cogwire.nars.language import pair_text, read_pair, read_pairs

LEXICON = (Path(__file__).parents[3] / "circuits" / "language_lexicon.txt").read_text()
PAPER_EXAMPLES = "cat = CAT\nfish = FISH\ncat eat fish = <(CAT * FISH) --> FOOD>\n"
NOUNS = [
    "cat",
    "dog",
    "bird",
    "fish",
    "mouse",
    "horse",
    "cow",
    "fox",
    "frog",
    "duck",
    "child",
    "queen",
    "goat",
]


def train_reasoner(text, cycles=0):
    reasoner = Reasoner()
    for sentence in read_pairs(text):
        reasoner.receive([sentence], cycles)
    return reasoner


def ask_pair(reasoner, line):
    answer = reasoner.ask(read_pair(line), 20)
    return (pair_text(answer.sentence), answer.sentence.truth) if answer else (None, None)


def generate_unseen_pairs(count, seed):
    rng, training_pairs, pairs = random.Random(seed), set(read_pairs(LEXICON)), {}
    while len(pairs) < count:
        a, b = rng.sample(NOUNS, 2)
        verb = rng.choice(["see", "chase", "like", "follow", "help", "hear"])
        adjective = rng.choice(["red", "big", "small", "old", "happy", "wild", "quick", "brown"])
        location = rng.choice(["garden", "forest", "river", "barn", "house", "field"])
        action = rng.choice(["walk", "jump", "play", "climb", "wait", "go", "eat"])
        past = {"go": "went", "eat": "ate"}.get(action, f"{action}-ed")
        words, meaning = [
            (f"{a} {verb} {b}", f"<({a} * {b}) --> {verb}>"),
            (f"{a} is {adjective}", f"<{a} --> [{adjective}]>"),
            (f"{a} {action} in {location}", f"<({a} * (in * {location})) --> {action}>"),
            (f"{adjective} {a} {verb} {b}", f"<(([{adjective}] & {a}) * {b}) --> {verb}>"),
            (f"{a} {past}", f"<{a} --> (past * {action})>"),
        ][len(pairs) % 5]
        if (pair := read_pair(f"{words} = {meaning.upper()}")) not in training_pairs:
            pairs[words] = pair_text(pair)
    return list(pairs.values())


def test_forward_inference_induces_rules_of_paper():
    reasoner = train_reasoner(PAPER_EXAMPLES, cycles=500)
    confidences = {belief.term: belief.confidence for belief in reasoner.beliefs("represent ==>")}
    one = "<<($1 * $2) --> represent> ==> <((*,$1,eat,fish) * <($2 * FISH) --> FOOD>) --> represent>>."
    two = (
        "<(<($1 * $2) --> represent> && <($3 * $4) --> represent>)"
        " ==> <((*,$1,eat,$3) * <($2 * $4) --> FOOD>) --> represent>>."
    )
    assert confidences[parse(one).term] == pytest.approx(0.45, abs=0.005)
    assert confidences[parse(two).term] == pytest.approx(0.29, abs=0.005)


@pytest.mark.parametrize("cycles", [0, 1, 500])
@pytest.mark.parametrize(
    "distractors", ["", "red = RED\nsky = SKY\nsky is red = <SKY --> [RED]>\n<cat --> pet>.\n"]
)
def test_answers_match_confidences_of_paper(cycles, distractors):
    reasoner = train_reasoner(distractors + PAPER_EXAMPLES + "dog = DOG\nmeat = MEAT", cycles)
    text, truth = ask_pair(reasoner, "dog eat fish")
    assert text == "dog eat fish = <(DOG * FISH) --> FOOD>"
    assert 0.40 <= truth.confidence <= 0.41
    text, truth = ask_pair(reasoner, "<(DOG * MEAT) --> FOOD>")
    assert text == "dog eat meat = <(DOG * MEAT) --> FOOD>"
    assert 0.23 <= truth.confidence <= 0.26


def test_examples_raise_confidence_and_counterexamples_lower_frequency():
    words = PAPER_EXAMPLES + "dog = DOG\nowl = OWL\ncow = COW\n"
    one = ask_pair(train_reasoner(words), "dog eat fish")[1]
    words += "owl eat fish = <(OWL * FISH) --> FOOD>\n"
    two = ask_pair(train_reasoner(words), "dog eat fish")[1]
    words += "cow eat fish != <(COW * FISH) --> FOOD>\n"
    contradicted = ask_pair(train_reasoner(words), "dog eat fish")[1]
    assert two.confidence > one.confidence + 0.1
    assert contradicted.frequency == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize("cycles", [0, 50])
def test_unseen_sentences_are_understood_and_produced(cycles):
    reasoner, pairs = train_reasoner(LEXICON, cycles), generate_unseen_pairs(30, seed=cycles)
    failures = [pair for pair in pairs[:15] if ask_pair(reasoner, pair.split(" = ")[0])[0] != pair]
    failures += [pair for pair in pairs[15:] if ask_pair(reasoner, pair.split(" = ")[1])[0] != pair]
    assert failures == []


def test_rule_applies_to_swapped_words_of_its_only_example():
    reasoner = train_reasoner("cat = CAT\ndog = DOG\ncat see dog = <(CAT * DOG) --> SEE>")
    assert ask_pair(reasoner, "dog see cat")[0] == "dog see cat = <(DOG * CAT) --> SEE>"
    assert ask_pair(reasoner, "dog see dog")[0] == "dog see dog = <(DOG * DOG) --> SEE>"


def test_one_word_can_bind_two_variables():
    reasoner = train_reasoner(LEXICON)
    assert ask_pair(reasoner, "wolf like wolf")[0] == "wolf like wolf = <(WOLF * WOLF) --> LIKE>"
    assert ask_pair(reasoner, "<(COW * COW) --> HEAR>")[0] == "cow hear cow = <(COW * COW) --> HEAR>"


def test_irregular_form_outranks_induced_rule():
    reasoner = train_reasoner(LEXICON, 10)
    assert ask_pair(reasoner, "(PAST * CLIMB)")[0] == "climb ed = (PAST * CLIMB)"
    assert ask_pair(reasoner, "(PAST * GO)")[0] == "went = (PAST * GO)"
    assert ask_pair(reasoner, "<CAT --> (PAST * GO)>")[0] == "cat went = <CAT --> (PAST * GO)>"


def test_ambiguous_word_is_ranked_by_context():
    reasoner = train_reasoner(LEXICON, 10)
    assert "BAT_ANIMAL" in ask_pair(reasoner, "bat chase mouse")[0]
    assert "BAT_CLUB" in ask_pair(reasoner, "bat is brown")[0]
    first, second = (belief.term.text for belief in reasoner.answers(read_pair("bat is red"), 2))
    assert "BAT_CLUB" in first
    assert "BAT_ANIMAL" in second


@pytest.mark.parametrize(
    ("line", "narsese"),
    [
        ("Cat, eat fish. = FOOD", "<((*,cat,eat,fish) * FOOD) --> represent>."),
        ("a != <x ==> y>", "<(a * <x ==> y>) --> represent>. %0%"),
        ("cat walk-ed", "<((cat * (walk * ed)) * ?1) --> represent>?"),
        ("cat = ?", "<(cat * ?1) --> represent>?"),
        ("? = CAT", "<(?1 * CAT) --> represent>?"),
        ("<a <=> b>", "<(?1 * <a <=> b>) --> represent>?"),
        ("<CAT --> PET>.", "<CAT --> PET>."),
    ],
)
def test_read_pair_returns_expected_sentence(line, narsese):
    assert read_pair(line) == parse(narsese)


def test_malformed_meaning_error_reports_location():
    with pytest.raises(NarseseError, match="line 2, column 13: expected a term"):
        list(read_pairs("# words\ncat = <a -->"))


def test_word_is_parsed_in_its_training_role():
    words = [
        f"{word} = {word.upper()}" for word in ("cat", "dog", "cow", "hen", "big", "shy", "sees", "likes")
    ]
    examples = [
        "cow shy cat sees = <(([SHY] & COW) * CAT) --> SEES>",
        "dog cow big sees = <(DOG * ([BIG] & COW)) --> SEES>",
        "dog cat big sees = <(DOG * ([BIG] & CAT)) --> SEES>",
        "hen cat likes = <(HEN * CAT) --> LIKES>",
    ]
    reasoner = Reasoner()
    reasoner.receive(read_pairs([*words, *examples]), 100)
    answer = reasoner.ask(read_pair("dog shy hen sees"))
    assert pair_text(answer.sentence) == "dog shy hen sees = <((DOG & [SHY]) * HEN) --> SEES>"
