// Tells of the selected step or edge. Its buttons also reach each edge by keyboard.

function inspect({ steps, graph }, { step, edge }, select, read) {
  if (edge) return inspectEdge(steps, edge, read);
  if (step == null) return legend(steps, graph);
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
      group([html("span", { class: "key before" }), graph.isSigned ? "Rests on" : "Takes up"], into.filter(supports), "source"),
      group([html("span", { class: "key after" }), graph.isSigned ? "Supports" : "Taken up by"], out.filter(supports), "target"),
      group("Contradicts", against(into), "source"),
      group("Contradicted by", against(out), "target"),
      into.length + out.length === 0 && html("span", { class: "muted" }, "It has no edges at these thresholds."),
    ),
  ];
}

function inspectEdge(steps, edge, read) {
  if (edge.isEdited) return html("div", { class: "subject" }, opinion(edge));
  const values = edge.votes ?? edge.probabilities;
  const total = values[0] + values[1] + values[2];
  const independent = [1, "independent", "neutral"];
  const kinds = edge.isUnsigned ? [[2, "linked", "for"], independent] : [[2, "support", "for"], independent, [0, "contradict", "against"]];
  const goTo = (step) =>
    html("button", { class: "pick", title: steps[step].title, onclick: () => read(step) }, `Read step ${step + 1}`);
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

function legend(steps, graph) {
  const key = (kind, text, title) => html("span", { class: "group", title }, html("span", { class: kind }), text);
  const roles = preferences.drawing === "map" && steps[0].role && Object.entries(ROLES).map(([role, meaning]) => key(`dot ${role}`, role, meaning));
  const limit = graph.isSigned
    ? "A step that is contradicted or abandoned need not be wrong."
    : "This judge cannot tell support from contradiction, nor which steps were abandoned.";
  return [
    html("div", { class: "groups" }, roles, key("key for", linkName(graph)), graph.isSigned && key("key against", "contradicted")),
    html("div", { class: "muted" }, `The map is the judge's opinion, not fact. ${limit} Keys: ↑ ↓ t n p Esc`),
  ];
}
