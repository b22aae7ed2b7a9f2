// The steps as a column in reading order. Support arches to its left and contradiction to its right,
// so no edge ever crosses a title, however many there are.

function drawGraph(steps, graph, select) {
  const largest = Math.max(...steps.map((step) => step.size));
  const nodes = steps.map((step, at) =>
    html(
      "button",
      { class: `node ${marks(graph, at)}`, title: step.title, "data-step": at, onclick: () => select({ step: at }) },
      html("span", { class: "number" }, String(at + 1)),
      html("span", { class: "title" }, typeset(step.pieces)),
      html("span", { class: "tags" }, markTags(graph, at)),
      html("span", { class: "size", style: { width: `${(100 * step.size) / largest}%` } }),
    ),
  );
  const longest = (side) =>
    graph.edges.reduce((most, edge) => Math.max(most, supports(edge) === side ? edge.target - edge.source : 0), 3);
  const [left, right] = [longest(true), longest(false)];
  const arcs = new Map(graph.edges.map((edge) => [edge, drawArc(edge, supports(edge) ? left : right, select)]));
  // Short arcs come last, so that they lie on top and can be picked.
  const side = (name, wanted) =>
    svg(
      "svg",
      { class: `arcs ${name}`, viewBox: `0 0 100 ${steps.length}`, preserveAspectRatio: "none", "aria-hidden": "true" },
      graph.edges
        .filter((edge) => supports(edge) === wanted)
        .sort((a, b) => b.target - b.source - (a.target - a.source))
        .map((edge) => arcs.get(edge)),
    );
  const element = html(
    "div",
    { class: "graph", role: "group", "aria-label": "Steps" },
    side("support", true),
    html("div", { class: "nodes" }, nodes),
    side("contradict", false),
  );
  element.classList.toggle("dense", graph.edges.length > 60);
  element.classList.toggle("short", steps.length <= 12);
  element.style.setProperty("--steps", steps.length);

  function light({ step, edge }) {
    const lit = edge ? [edge] : step == null ? [] : [...graph.incoming[step], ...graph.outgoing[step]];
    const near = new Set(lit.flatMap(({ source, target }) => [source, target]));
    const before = step == null ? new Set() : chain(step, graph.incoming, "source");
    const after = step == null ? new Set() : chain(step, graph.outgoing, "target");
    element.classList.toggle("selecting", Boolean(edge) || step != null);
    element.classList.toggle("along", Boolean(edge && supports(edge)));
    for (const [one, arc] of arcs) arc.classList.toggle("lit", lit.includes(one));
    nodes.forEach((node, at) => {
      node.setAttribute("aria-pressed", at === step);
      node.classList.toggle("near", near.has(at) && at !== step);
      node.classList.toggle("before", before.has(at));
      node.classList.toggle("after", after.has(at));
      // The column is one stop for the Tab key, and the arrows move within it.
      node.tabIndex = at === (step ?? edge?.target ?? 0) ? 0 : -1;
    });
  }
  return { element, nodes, light };
}

function drawArc(edge, longest, select) {
  const span = edge.target - edge.source;
  const reach = 128 * (span / longest) ** 0.6;
  const [x, bulge] = supports(edge) ? [100, 100 - reach] : [0, reach];
  const [from, to] = [edge.source + 0.62, edge.target + 0.38];
  const d = `M${x} ${from}C${bulge} ${from} ${bulge} ${to} ${x} ${to}`;
  const sure = Math.abs(edge.weight);
  return svg(
    "g",
    { class: hasUnsureSign(edge) ? "edge unsure" : "edge", "data-edge": `${edge.source}-${edge.target}`, onclick: () => select({ edge }) },
    svg("title", {}, `${sentence(edge)}, with confidence ${sure.toFixed(2)}${signNote(edge)}`),
    svg("path", { class: "line", d, "stroke-width": 0.5 + 2 * sure ** 2, "stroke-opacity": 0.35 + 0.65 * sure }),
    svg("path", { class: "grip", d }),
  );
}

const sentence = ({ source, target, weight }) =>
  weight > 0 ? `Step ${source + 1} supports step ${target + 1}` : `Step ${target + 1} contradicts step ${source + 1}`;

const signNote = (edge) => (hasUnsureSign(edge) ? `. The sign is unsure: ${percent(edge.signProbability)} likely` : "");

const marks = (graph, step) => `${graph.deadEnd[step] ? "dead-end" : ""} ${graph.contradicted[step] ? "contradicted" : ""}`;

const markTags = (graph, step) => [
  graph.deadEnd[step] && html("span", { class: "tag" }, "dead end"),
  graph.contradicted[step] && html("span", { class: "tag against", title: "A later step contradicts it" }, "contradicted"),
];

// Where the tokens went: the whole trace as one bar, with each step as wide as its text is long.
function drawStrip(steps, graph, select) {
  const total = steps.reduce((sum, step) => sum + step.size, 0);
  return steps.map((step, at) =>
    html(
      "span",
      {
        class: `piece ${marks(graph, at)}`,
        style: { flexGrow: step.size },
        title: `${at + 1}. ${step.title} (${percent(step.size / total)} of the text)`,
        onclick: () => select({ step: at }),
      },
      step.size / total > 0.025 && String(at + 1),
    ),
  );
}
