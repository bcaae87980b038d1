"""Working memory and rules."""

import random
import re
from itertools import product

import pytest
from pytest import approx

from cogwire.factors import ImpossibleEvidence, WorkingMemory, parse_network
from cogwire.io.archive import Archive
from tests.support.factor_samples import WEATHER_CONDITIONAL, WEATHER_DECLARATIONS


def run_cycles(text, cycles=1):
    memory = WorkingMemory(text)
    for _ in range(cycles):
        memory.cycle()
    return memory


def test_unstated_fact_is_false_if_closed_and_uniform_if_open():
    memory = run_cycles("type c: red, green, blue, grey\nclosed was(c)\nopen is(best c)\nopen may(c)")
    assert (memory["was(red)"], memory["is(red)"], memory["may(red)"]) == (0, 0.25, 1)


def test_closed_facts_persist_and_open_beliefs_reset():
    memory = WorkingMemory(WEATHER_DECLARATIONS + "rain(yes), dark -> coat")
    memory.state(["dark"])
    memory.set_evidence({"rain=yes": 1})
    memory.cycle()
    assert (memory["rain(yes)"], memory["coat"]) == (1, 1)
    memory.set_evidence({})
    memory.cycle()
    assert (memory["rain(yes)"], memory["coat"]) == (0.5, 1)


def test_transitive_closure_takes_two_cycles():
    memory = WorkingMemory("next(a, b), next(b, c), next(c, d)\nchain: next(X, Y), next(Y, Z) -> next(X, Z)")
    first, second, third = memory.cycle(), memory.cycle(), memory.cycle()
    assert (first.changes, first.fired_rules) == ({"next(a,c)": 1, "next(b,d)": 1}, ["chain"])
    assert second.changes == {"next(a,d)": 1}
    assert (third.changes, third.fired_rules) == ({}, [])


def test_matcher_handles_six_conditions_without_enumeration():
    memory = WorkingMemory("r(A, B), r(B, C), r(C, D), r(D, E), r(E, F), r(F, G) -> ends(A, G)")
    memory.state(f"r {a} {b}" for a, b in product(range(20), repeat=2))
    assert len(memory.cycle().changes) == 400


@pytest.mark.parametrize("seed", range(15))
def test_matcher_matches_enumeration(seed):
    rng, symbols = random.Random(seed), "abcde"
    p, q = ({pair for pair in product(symbols, repeat=2) if rng.random() < 0.25} for _ in range(2))
    memory = WorkingMemory("""
        p(X, Y), q(Y, Z), not p(Z, X), X != Z -> one(X, Z)
        p(X, X), not q(X, _) -> two(X, X)
        p(a, Y), q(_, Y), Y != b -> three(Y, c)
    """)
    memory.state([*(f"p {a} {b}" for a, b in sorted(p)), *(f"q {a} {b}" for a, b in sorted(q))])
    expected = {f"one({x},{z})" for x, y in p for w, z in q if w == y and (z, x) not in p and x != z}
    expected |= {f"two({x},{x})" for x, y in p if x == y and all(x != w for w, _ in q)}
    expected |= {f"three({y},c)" for x, y in p if x == "a" and y != "b" and any(y == z for _, z in q)}
    assert memory.cycle().changes.keys() == expected


def create_random_program(rng):
    """Return facts and rules over a few predicates of each kind."""
    arguments = {"p": "", "q": "s", "r": "sn", "u": "n", "v": "ss", "w": "s"}

    def create_pattern(variables):
        name = rng.choice(list(arguments))
        choices = ({"s": ["a", "b"], "n": ["0", "2"]}[kind] for kind in arguments[name])
        candidates = ([v for v in variables if v[0] == kind.upper()] for kind in arguments[name])
        selected = [
            rng.choice(symbols + 2 * names) for symbols, names in zip(choices, candidates, strict=True)
        ]
        return name + f"({', '.join(selected)})" * bool(selected)

    lines = ["type s: a, b\ntype n: 0..2\nclosed q(s)\nclosed r(s, best n)\nclosed u(distribution n)"]
    lines += [
        "closed v(s, s)\nopen w(s)",
        *(create_pattern([]) + rng.choice(["", ": 0.5"]) for _ in range(5)),
    ]
    for _ in range(5):
        first = create_pattern(["S1", "S2", "N1", "N1+1"])
        bound = re.findall(r"[SN]\d", first)
        second, action = (rng.choice(["", "", "not "]) + create_pattern(bound) for _ in range(2))
        lines.append(f"{first}, {second} -> {action}{rng.choice(['', ' with 0.7'])}")
    return "\n".join(lines)


def test_agenda_skipping_matches_full_evaluation():
    changes = 0
    for seed in range(80):
        text = create_random_program(rng := random.Random(seed))
        memory = WorkingMemory(text)
        for _ in range(5):
            rebuilt = WorkingMemory(text)
            rebuilt.restore_state(memory.export_state())
            cycle = memory.cycle()
            assert (cycle, memory.get_facts()) == (rebuilt.cycle(), rebuilt.get_facts()), text
            assert all(0 < level <= 1 for level in memory.get_facts().values())
            changes += len(cycle.changes)
            memory.state([rng.choice(["p", "not p", "q a", "not q b", "r a 1", "v a b"])])
    assert changes > 100


def test_cycle_handles_single_condact_and_out_of_range_offset():
    assert run_cycles("open r\n~r -> q with 0.5").get_facts() == {"q": 0.5}
    assert len(run_cycles("type x: 0..1 in 4\nclosed p(x)\np(0.1)\np(X) -> p(X+1e308)").get_facts()) == 1


def test_actions_combine_by_maximum_and_deletion_has_priority():
    memory = run_cycles("go, old\ngo -> a with 0.4\ngo -> a with 0.7\ngo -> b, old\ngo -> not b, not old")
    assert memory.get_facts() == {"go": 1, "a": 0.7}


def test_unique_argument_selects_best_expectation_or_distribution():
    memory = run_cycles("""
        type n: 1..9
        closed first(best n)
        closed mean(expectation n)
        closed spread(distribution n)
        go, first(9)
        go -> first(7), mean(7), spread(7) with 0.6
        go -> first(2) with 0.6
        go -> first(1), mean(3), spread(3) with 0.2
    """)
    assert memory.get_facts() == approx(
        {"go": 1, "first(7)": 1, "mean(6)": 1, "spread(7)": 0.75, "spread(3)": 0.25}
    )


def test_rule_counts_with_offset_and_comparison():
    memory = run_cycles(
        "type n: 0..5\nclosed count(best n)\ncount(0)\ncount(N), N < 3 -> count(N+1)", cycles=6
    )
    assert memory.get_facts() == {"count(3)": 1}


def test_offset_shifts_continuous_region():
    memory = run_cycles("type x: 0..2 in 4 pieces\nclosed lit(x)\nlit(0..1)\nlit(X) -> moved(X+0.5)")
    assert [memory[f"moved({x})"] for x in (0.2, 0.5, 1.4, 1.5)] == [0, 1, 1, 0]


def test_condacts_pass_messages_in_both_directions():
    memory = WorkingMemory(f"{WEATHER_DECLARATIONS}{WEATHER_CONDITIONAL}\n~rain(R) with R: yes 0.2, no 0.8")
    assert memory.cycle().converged
    assert memory["wet(yes)"] == approx(0.34)
    memory.set_evidence({"wet(yes)": 1})
    memory.cycle()
    assert memory["rain(yes)"] == approx(0.18 / 0.34)


def test_condition_gates_condact_per_object():
    memory = run_cycles("""
        type answer: yes, no
        open flies(thing, distribution answer)
        bird(tweety), fish(nemo)
        bird(X), ~flies(X, A) with A: yes 0.9, no 0.1
    """)
    assert (memory["flies(tweety, yes)"], memory["flies(nemo, yes)"]) == approx((0.9, 0.5))


def test_cycle_rejects_contradictory_evidence():
    memory = WorkingMemory(WEATHER_DECLARATIONS + "~rain(R), ~wet(R)")
    memory.set_evidence({"rain(yes)": 1, "wet(no)": 1})
    with pytest.raises(ImpossibleEvidence):
        memory.cycle()


def test_rules_and_network_count_evidence_once():
    memory = WorkingMemory(WEATHER_DECLARATIONS + WEATHER_CONDITIONAL)
    network = parse_network("cloud: yes 0.5, no 0.5\nrain | cloud: yes, no\n yes: 0.4, 0.6\n no: 0, 1")
    memory.layers.set("sky", lambda: network)
    memory.set_evidence({"wet(yes)": 1})
    memory.cycle()
    assert memory["rain(yes)"] == approx(0.18 / 0.34)
    assert memory.layers.solve().of("cloud")["yes"] == approx(0.5 * (0.4 * 0.9 + 0.6 * 0.2) / 0.34)


def test_facts_survive_reload_and_archive():
    memory = WorkingMemory("p(a), p(b)")
    memory.state(["not p a", "q b c"])
    memory.load("type t: z, c, b, a\nclosed p(t)\np(a), p(b), p(z)")
    assert memory.get_facts() == {"p(z)": 1, "p(b)": 1, "q(b,c)": 1}
    other = WorkingMemory()
    other.restore_state(Archive.from_state(memory.export_state()).to_state())
    assert other.get_facts() == memory.get_facts()
