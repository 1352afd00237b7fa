from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from stumpc.model import All, Columns, reference
from stumpc.model.samples import prepare
from stumpc.optimiser.graphs import to_dot, to_networkx
from stumpc.optimiser.shorten import METHODS, shorten
from tests.optimiser.problems import noisy_copies, voters
from tests.random_models import RULES, random_model, random_samples


def test_walking_the_graph_of_a_cascade_gives_its_decisions_and_paths():
    rng = np.random.default_rng(0)
    model = replace(voters([1] * 5), rule=All(tuple(voters(rng.random(5)).rule for _ in "ab")))
    rows = noisy_copies(rng, 300, 5, positives=0.5)
    short = shorten(model, rows, method="region")
    graph, samples = to_networkx(short), prepare(model.input, rows)
    for index, (accepted, _, path) in enumerate(zip(*reference.evaluate(short, rows), strict=True)):
        node = graph.graph["root"]
        for _ in range(path):
            answer = samples.answer(graph.nodes[node]["test"])[index]
            (node,) = (child for child, edge in graph[node].items() if edge["answer"] == answer)
        assert node == ("accept" if accepted else "reject")


@pytest.mark.parametrize(("kind", "method"), list(zip(RULES, (*METHODS, "exact"), strict=True)))
def test_every_model_gives_a_graph_that_ends_in_decisions(kind, method):
    rng = np.random.default_rng(1)
    model = random_model(rng, rules=(kind,))
    graph = to_networkx(shorten(model, random_samples(rng, model, 200), method=method))
    assert nx.is_directed_acyclic_graph(graph)
    assert {node for node in graph if not graph[node]} <= {"accept", "reject"}
    assert [node for node in graph if not graph.in_degree(node)] == [graph.graph["root"]]


def test_names_stay_text_in_dot():
    model = replace(voters([1]), input=Columns(1, ('a"];\nb\\',)), name='<b>"x"</b>')
    dot = to_dot(to_networkx(shorten(model, [[0.0], [1.0]], method="region")))
    assert dot.startswith('digraph "<b>\\"x\\"</b>" {\n')
    assert '[label="a\\"]; b\\\\ < 0.5", shape=box];' in dot
    assert "-> reject [style=solid];" in dot and "-> accept [style=dashed];" in dot
