import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

from cogwire.circuit.graph_algorithms import find_cycle_edges, find_feedback_edges, sort_topologically

NODE_NAMES = st.sampled_from("abcdefgh")


@settings(max_examples=300)
@given(st.lists(st.tuples(NODE_NAMES, NODE_NAMES), max_size=20))
def test_cycle_and_feedback_edges_match_networkx(edges):
    graph, acyclic_graph, expected_feedback = nx.DiGraph(edges), nx.empty_graph("abcdefgh", nx.DiGraph), set()
    assert find_cycle_edges(edges) == {edge for edge in edges if nx.has_path(graph, *edge[::-1])}
    for index, (source, target) in enumerate(edges):
        if nx.has_path(acyclic_graph, target, source):
            expected_feedback.add(index)
        else:
            acyclic_graph.add_edge(source, target)
    assert find_feedback_edges(edges) == expected_feedback


@given(st.lists(st.tuples(NODE_NAMES, NODE_NAMES), max_size=20), st.permutations("abcdefgh"))
def test_sort_topologically_breaks_ties_by_node_order(edges, nodes):
    edges = [(source, target) for source, target in edges if source < target]
    graph = nx.empty_graph(nodes, nx.DiGraph)
    graph.add_edges_from(edges)
    assert sort_topologically(nodes, edges) == list(nx.lexicographical_topological_sort(graph, nodes.index))
