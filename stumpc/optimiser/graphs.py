"""A model's decisions as one networkx graph, to walk or to draw, and as Graphviz text."""

import networkx as nx

from stumpc.formats.models import as_model
from stumpc.model import Columns, Graph, Less, Model, Test
from stumpc.model.features import Column, Dct, Haar, Lbp
from stumpc.model.rules import All, Any, NoisyOr, OpenEnd, Prefilter, Rule, Sum, SuperTree

Place = int | str  # a node


def to_networkx(source: object) -> nx.DiGraph:
    """The graph that runs from node `graph.graph["root"]` to the nodes "accept" and "reject".

    Every node has a `label` and a `kind`: "test" (with its `test`), "tail" (a super tree's open
    `end`), "sum", "prefilter", "noisy-or" or "rule" (each with its `rule`), or
    "decision". Every edge has the `answer` that takes it: True or False, or "sure" where a
    prefilter accepts early.
    """
    model = as_model(source)
    builder = _Builder(model)
    root = builder.rule(model.whole_rule, "accept", "reject")
    graph = builder.graph
    graph.remove_nodes_from(set(graph) - nx.descendants(graph, root) - {root})
    graph.graph.update(name=model.name, root=root)
    return graph


def to_dot(graph: nx.DiGraph) -> str:
    """Solid edges are for yes, and dashed edges for no."""
    lines = [f"digraph {_quoted(graph.name)} {{"]
    for node, facts in graph.nodes(data=True):
        shape = "box" if facts["kind"] == "test" else "ellipse"
        lines.append(f"  {node} [label={_quoted(facts['label'])}, shape={shape}];")
    for start, end, answer in graph.edges(data="answer"):
        lines.append(f"  {start} -> {end} [style={'solid' if answer else 'dashed'}];")
    return "\n".join([*lines, "}\n"])


def _quoted(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return '"' + printable.replace("\\", "\\\\").replace('"', '\\"') + '"'


class _Builder:
    """Each method adds a part in front of the places that it leads to, and returns its entry."""

    def __init__(self, model: Model) -> None:
        self.names = model.input.names if isinstance(model.input, Columns) else ()
        self.graph = nx.DiGraph()
        for decision in ("accept", "reject"):
            self.graph.add_node(decision, kind="decision", label=decision)

    def rule(self, rule: Rule, yes: Place, no: Place) -> Place:
        match rule:
            case Sum():
                return self.node(yes, no, "sum", f"sum of {len(rule.terms)}", rule=rule)
            case NoisyOr():
                return self.node(yes, no, "noisy-or", f"noisy-OR of {len(rule.views)}", rule=rule)
            case All():
                for part in reversed(rule.rules):
                    yes = self.rule(part, yes, no)
                return yes
            case Any():
                for part in reversed(rule.rules):
                    no = self.rule(part, yes, no)
                return no
            case SuperTree():
                return self.tree(rule.tree, [self.end(rule, e, yes, no) for e in rule.tree.leaves])
            case Prefilter():
                return self.prefilter(rule, yes, no)
        return self.node(yes, no, "rule", str(rule), rule=rule)

    def end(self, rule: SuperTree, end: bool | OpenEnd, yes: Place, no: Place) -> Place:
        if not isinstance(end, OpenEnd):
            return yes if end else no
        label = f"up to {len(rule.tail) - len(end.settled)} more learners"
        return self.node(yes, no, "tail", label, end=end)

    def prefilter(self, rule: Prefilter, yes: Place, no: Place) -> Place:
        first, unsure = rule.sum, self.rule(rule.original, yes, no)
        if len(first.terms) == 1 and not first.floors:
            sure = rule.ceilings[0] if rule.ceilings else float("inf")
            totals = (first.bias + leaf for leaf in first.terms[0].leaves)
            ends = [yes if t >= sure else unsure if t >= first.threshold else no for t in totals]
            return self.tree(first.terms[0], ends)
        entry = self.node(unsure, no, "prefilter", f"prefilter of {len(first.terms)}", rule=first)
        if rule.ceilings and not self.graph.has_edge(entry, yes):
            self.graph.add_edge(entry, yes, answer="sure")
        return entry

    def tree(self, tree: Graph[object], ends: list[Place]) -> Place:
        places = {~index: end for index, end in enumerate(ends)}
        for index, (test, yes, no) in reversed(list(enumerate(tree.nodes))):
            places[index] = self.node(places[yes], places[no], "test", self.label(test), test=test)
        return places[0 if tree.nodes else ~0]

    def node(self, yes: Place, no: Place, kind: str, label: str, **facts: object) -> Place:
        if yes == no:
            return yes
        self.graph.add_node(place := len(self.graph), kind=kind, label=label, **facts)
        self.graph.add_edges_from([(place, yes, {"answer": True}), (place, no, {"answer": False})])
        return place

    def label(self, test: Test) -> str:
        feature = test.feature
        if isinstance(feature, Column):
            name = self.names[feature.index] if self.names else f"x{feature.index}"
        elif isinstance(feature, Dct):
            name = f"DCT {'RGB'[feature.channel]} {feature.u},{feature.v}"
        elif not isinstance(feature, Haar | Lbp):
            name = type(feature).__name__
        else:
            box = feature.rects[0] if isinstance(feature, Haar) else feature
            name = f"{type(feature).__name__} {box.width}x{box.height}+{box.x}+{box.y}"
        if isinstance(test, Less):
            return f"{name} < {test.threshold:.4g}"
        return f"{name} in a set of {len(test.members)}"
