"""Constraint propagation and search."""

from cogwire.factors import Constraints, parse_constraints

MAP_COLOURING_TEXT = """
WA, NT, Q, NSW, V, SA: red, green, blue
different WA, NT, SA
different NT, Q, SA
Q != NSW and NSW != SA
V != NSW
V ≠ SA
"""


def solve_text(text, evidence=None, **options):
    return Constraints(parse_constraints(text)).solve(evidence, **options)


def test_solve_enumerates_and_prunes_map_colourings():
    result = solve_text(MAP_COLOURING_TEXT)
    assert result.complete and len({tuple(solution.values()) for solution in result.solutions}) == 6
    forced = solve_text(MAP_COLOURING_TEXT, {"WA": "red", "NT": "green"}).possible
    assert [forced[name] for name in ("SA", "Q", "NSW", "V")] == [["blue"], ["red"], ["green"], ["red"]]
    assert not solve_text(MAP_COLOURING_TEXT, most=5).complete


def test_solve_refutes_two_coloured_triangle_by_search():
    triangle = "a, b, c: red, green\ndifferent a, b, c"
    result = solve_text(triangle)
    assert result.satisfiable is False
    assert all(domain == ["red", "green"] for domain in result.possible.values())
    assert solve_text(triangle, steps=1).satisfiable is None


def test_solve_finds_four_solutions_of_six_queens():
    text = "q0, q1, q2, q3, q4, q5: 1..6\ndifferent q0, q1, q2, q3, q4, q5\n"
    text += "".join(f"abs(q{a} - q{b}) != {b - a}\n" for b in range(6) for a in range(b))
    assert len(solve_text(text).solutions) == 4


def test_propagation_assigns_value_with_single_candidate():
    text = "a, b, c, d: 1..4\ndifferent a, b, c, d\na < 4 and b < 4 and c < 4"
    assert solve_text(text).possible["d"] == ["4"] and len(solve_text(text).solutions) == 6
    assert solve_text(f"{text} and d < 4", steps=3).satisfiable is False


def test_long_propagation_counts_toward_step_limit():
    cycle = "x, y: 1..400\nx < y\ny < x"
    assert solve_text(cycle, steps=5).satisfiable is None
    assert solve_text(cycle).satisfiable is False


def test_solve_supports_arithmetic_membership_and_logic():
    text = "x, y: 0..9\nc: red, blue\nx + y = 10 and x < y\n(c, x) in ((red, 1), (blue, 4))\n"
    text += "not c = red or y = 0"
    assert solve_text(text).solutions == [{"x": "4", "y": "6", "c": "blue"}]
