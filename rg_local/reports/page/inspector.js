// Tells of the selected step or edge. Its buttons also reach each edge by keyboard.

function inspect({ steps, graph }, { step, edge }, select) {
  if (edge) return inspectEdge(steps, edge, select);
  if (step == null) return legend(graph);
  const group = (label, edges, end) =>
    edges.length > 0 &&
    html(
      "span",
      { class: "group" },
      html("span", { class: "group muted" }, label),
      edges.map((one) =>
        html(
          "button",
          {
            class: `pick ${supports(one) ? "for" : "against"}`,
            title: steps[one[end]].title,
            "aria-label": `${sentence(one)}. Show the votes.`,
            onclick: () => select({ edge: one }),
          },
          String(one[end] + 1),
        ),
      ),
    );
  const [into, out] = [graph.incoming[step], graph.outgoing[step]];
  const against = (edges) => edges.filter((one) => !supports(one));
  return [
    html("div", { class: "subject" }, `${step + 1}. `, typeset(steps[step].pieces)),
    html(
      "div",
      { class: "groups" },
      group([html("span", { class: "key before" }), "Rests on"], into.filter(supports), "source"),
      group([html("span", { class: "key after" }), "Supports"], out.filter(supports), "target"),
      group("Contradicts", against(into), "source"),
      group("Contradicted by", against(out), "target"),
      into.length + out.length === 0 && html("span", { class: "muted" }, "It has no edges at these thresholds."),
    ),
  ];
}

// A learned judge's stored values lean towards the sign that it chose, so its own estimate is shown.
function probabilitiesOf(edge) {
  if (edge.signProbability == null) return edge.probabilities;
  const independent = edge.probabilities[1];
  const [chosen, other] = [edge.signProbability, 1 - edge.signProbability].map((share) => share * (1 - independent));
  return supports(edge) ? [other, independent, chosen] : [chosen, independent, other];
}

function inspectEdge(steps, edge, select) {
  if (edge.isEdited) return html("div", { class: "subject" }, opinion(edge));
  const values = edge.votes ?? probabilitiesOf(edge);
  const total = values[0] + values[1] + values[2];
  const kinds = [[2, "support", "for"], [1, "independent", "neutral"], [0, "contradict", "against"]];
  const goTo = (step) =>
    html("button", { class: "pick", title: steps[step].title, onclick: () => select({ step }) }, `Read step ${step + 1}`);
  return [
    html("div", { class: "subject" }, opinion(edge)),
    html(
      "div",
      { class: "groups" },
      html("span", { class: "votes" }, kinds.map(([at, , kind]) => html("span", { class: kind, style: { flexGrow: values[at] / total } }))),
      html(
        "span",
        {},
        edge.votes ? `${counted(total, "vote")}: ` : "Probabilities, not votes: ",
        kinds.map(([at, name]) => `${edge.votes ? values[at] : percent(values[at])} ${name}`).join(", "),
      ),
      html("span", { class: "group" }, goTo(edge.source), goTo(edge.target)),
    ),
  ];
}

function legend(graph) {
  const key = (kind, text, title) => html("span", { class: "group", title }, html("span", { class: kind }), text);
  const roles = preferences.drawing === "map" && Object.entries(ROLES).map(([role, [name, meaning]]) => key(`dot ${role}`, name, meaning));
  return [
    html("div", { class: "groups" }, roles, key("key for", "supports"), key("key against", "contradicted"), graph.edges.some(hasUnsureSign) && key("key unsure", "sign unsure")),
    html(
      "div",
      { class: "muted" },
      "Edges are the judge's opinion, not facts. It sees no support from a ",
      html("b", {}, "dead end"),
      " to the last step, and thinks that a later step disputes a ",
      html("b", {}, "contradicted"),
      " one. Neither need be wrong. Keys: ↑ ↓ n p Esc",
    ),
  ];
}
