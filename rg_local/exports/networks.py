"""One graph as GraphML or DOT. Its nodes are step indexes, as in every other export."""

import io
import textwrap

from rg_local.results.graph import Graph
from rg_local.results.result import Result
from rg_local.util.errors import one_line, printable


def as_graphml(result: Result, graph: Graph) -> bytes:
    """One graph as a GraphML file, with the steps' text."""
    import networkx

    network, extra = graph.to_networkx(), graph.extra_metrics
    for index, node in network.nodes(data=True):
        if extra.dead_end_steps is not None:
            node["dead_end"] = index in extra.dead_end_steps
        if extra.contradicted_steps is not None:
            node["contradicted"] = index in extra.contradicted_steps
        # XML cannot hold control characters, however they are escaped.
        node.update(title=printable(node["title"]), text=printable(node["text"]))
    about = {"trace": result.id, "model": result.model, "condition": result.condition}
    about |= {"judge": result.judge, "analysis": result.analysis}
    network.graph.update({key: printable(value) for key, value in about.items() if value})
    network.graph.update(tau_pos=graph.tau_pos, tau_neg=graph.tau_neg)
    file = io.BytesIO()
    networkx.write_graphml_xml(network, file)
    return file.getvalue()


def _quoted(text: str) -> str:
    """Quote a label so that Graphviz expands none of its escapes or entities."""
    lines = textwrap.wrap(one_line(text), 32)
    escaped = (line.translate(_ESCAPES) for line in lines)
    return '"' + "\\n".join(escaped) + '"'


_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def as_dot(result: Result, graph: Graph) -> bytes:
    """One graph as a Graphviz file."""
    lines = [
        "digraph {",
        f"  label={_quoted(result.id)}; labelloc=t;",
        f'  tau_pos="{graph.tau_pos}"; tau_neg="{graph.tau_neg}"; analysis="{result.analysis}";',
        '  node [shape=box, style="rounded,filled", fillcolor=white];',
    ]
    for index, step in enumerate(graph.steps):
        fill = ", fillcolor=gray88" if step.role == "abandoned" else ""
        kind = f", kind={step.kind}" if step.kind else ""
        role = f", role={step.role}" if step.role else ""
        title = f"{index + 1}. {step.title}" + (f" ({step.kind})" if step.kind else "")
        lines.append(f"  {index} [label={_quoted(title)}{kind}{role}{fill}];")
    for edge in graph.edges:
        # The bar lands on the earlier step, which is the one that is contradicted.
        against = 'color="#d55e00", style=dashed, dir=back, arrowtail=tee'
        look = 'color="#0072b2"' if edge.relation == "support" else against
        if edge.sign_probability is not None:
            look += f', sign_probability="{edge.sign_probability}"'
        # Not `weight`, which steers Graphviz's layout and may not be negative.
        lines.append(
            f"  {edge.source} -> {edge.target} [relation={edge.relation}, "
            f'signed_weight="{edge.weight}", penwidth={0.5 + 1.5 * abs(edge.weight):.2f}, {look}];'
        )
    return "\n".join([*lines, "}\n"]).encode()
