// The steps as a column in reading order, with the edges beside it, so that none crosses a title.
// The map has lanes for the backbone. Without them, all support arches left and contradiction right.

const LANE_WIDTH = 13;

function drawGraph(seen, select) {
  const { steps, graph } = seen;
  const backbone = preferences.drawing === "map" && layOut(steps, graph);
  const nodes = steps.map((_, at) => drawNode(seen, at, backbone, select));
  const drawn = new Map();
  const drawEdge = (edge, d, kind = "") => drawn.set(edge, edgeElement(edge, d, kind, select)).get(edge);
  const column = (name, width, paths) =>
    svg("svg", { class: `arcs ${name}`, viewBox: `0 0 ${width} ${steps.length}`, preserveAspectRatio: "none", "aria-hidden": "true" }, paths);

  let lanes = html("div");
  if (backbone) {
    const count = laneCount(backbone);
    const paths = backbone.routes.toReversed().map((route) => drawEdge(route.edge, routePath(route, backbone), routeKind(route, steps)));
    const dots = steps.map(({ role }, at) =>
      html("span", { class: `dot ${role ?? ""}`, title: role, style: { left: `${(100 * (backbone.lanes[at] + 0.5)) / count}%`, top: `${(100 * (at + 0.5)) / steps.length}%` } }),
    );
    lanes = html("div", { class: "lanes", style: { width: `${Math.min(count, 8) * LANE_WIDTH + 4}px` } }, column("routes", count, paths), dots);
  }
  const arcs = (wanted) => {
    // Short arcs come last, so that they lie on top and can be picked.
    const own = graph.edges.filter((edge) => supports(edge) === wanted && !drawn.has(edge)).sort((a, b) => span(b) - span(a));
    const longest = Math.max(3, own.length && span(own[0]));
    return own.map((edge) => drawEdge(edge, arcPath(edge, longest), backbone && wanted ? "implied" : ""));
  };
  const element = html(
    "div",
    { class: `graph as-${preferences.drawing}`, role: "group", "aria-label": "Steps" },
    column("left", 100, arcs(true)),
    lanes,
    html("div", { class: "nodes" }, nodes),
    column("right", 100, arcs(false)),
  );
  element.classList.toggle("all-edges", preferences.allEdges);
  element.classList.toggle("dense", graph.edges.length > 60);
  element.classList.toggle("short", steps.length <= 12);
  element.style.setProperty("--steps", steps.length);

  function light({ step, edge }) {
    const lit = edge ? [edge] : step == null ? [] : [...graph.incoming[step], ...graph.outgoing[step]];
    const near = new Set(lit.flatMap(({ source, target }) => [source, target]));
    const before = step == null ? new Set() : chain(step, graph.incoming, "source");
    const after = step == null ? new Set() : chain(step, graph.outgoing, "target");
    element.classList.toggle("selecting", Boolean(edge) || step != null);
    element.classList.toggle("on-support", Boolean(edge && supports(edge)));
    for (const [one, path] of drawn) path.classList.toggle("lit", lit.includes(one));
    nodes.forEach((node, at) => {
      node.setAttribute("aria-pressed", at === step);
      node.classList.toggle("near", near.has(at) && at !== step);
      node.classList.toggle("before", before.has(at));
      node.classList.toggle("after", after.has(at));
      // The column is one stop for the Tab key, and the arrows move within it.
      node.tabIndex = at === (step ?? edge?.target ?? 0) ? 0 : -1;
    });
  }
  return { element, nodes, light, implied: backbone ? backbone.implied.size : 0 };
}

function drawNode(seen, at, backbone, select) {
  const { steps, graph } = seen;
  const step = steps[at];
  const largest = Math.max(...steps.map((one) => one.size));
  const classes = [step.role && `role-${step.role}`, graph.contradicted[at] && "contradicted", at === seen.firstAnswerStep && "has-answer"];
  return button(
    [
      html("span", { class: "number" }, String(at + 1)),
      step.kind && kindChip(step.kind),
      html("span", { class: "title" }, typeset(step.pieces)),
      html("span", { class: "tags" }, stepTags(seen, at, !backbone)),
      html("span", { class: "size", style: { width: `${(100 * step.size) / largest}%` } }),
    ],
    () => select({ step: at }),
    { class: ["node", ...classes].filter(Boolean).join(" "), title: step.role ? `${step.title} (${step.role})` : step.title, "data-step": at },
  );
}

// The map's dots and dashes already show the judge's opinions, so there those have no tag.
const stepTags = ({ steps, graph, firstAnswerStep }, at, withOpinions = true) => [
  steps[at].isEdited && html("span", { class: "tag edited", title: "Its title is still the judge's" }, "edited"),
  !withOpinions && at - 1 === firstAnswerStep && html("span", { class: "tag" }, "↓ all after the answer"),
  withOpinions && steps[at].role && steps[at].role !== "kept" && html("span", { class: "tag", title: ROLES[steps[at].role] }, steps[at].role),
  withOpinions && graph.contradicted[at] && html("span", { class: "tag against", title: CONTRADICTED }, "contradicted"),
  at === firstAnswerStep && html("span", { class: "tag answer" }, "★ first answer"),
];

const span = (edge) => edge.target - edge.source;
const laneCount = ({ lanes, routes }) => Math.max(...lanes, ...routes.map((route) => route.lane)) + 1;
const routeKind = ({ edge, isBackbone }, steps) => (!isBackbone ? "merge" : steps[edge.target].role === "kept" ? "main" : "branch");

// In lanes and rows, unless `place` turns those into other units.
function routePath({ edge: { source, target }, lane }, { lanes }, place = (x, y) => `${x + 0.5} ${y + 0.5}`) {
  const between = target > source + 1 ? [[lane, source + 1], [lane, target - 1]] : [];
  const stops = [[lanes[source], source], ...between, [lanes[target], target]];
  const curves = stops.slice(1).map(([x, y], at) => {
    const middle = (stops[at][1] + y) / 2;
    return `C${place(stops[at][0], middle)} ${place(x, middle)} ${place(x, y)}`;
  });
  return `M${place(...stops[0])}${curves.join("")}`;
}

function arcPath(edge, longest) {
  const reach = 128 * (span(edge) / longest) ** 0.6;
  const [x, bulge] = supports(edge) ? [100, 100 - reach] : [0, reach];
  const [from, to] = [edge.source + 0.62, edge.target + 0.38];
  return `M${x} ${from}C${bulge} ${from} ${bulge} ${to} ${x} ${to}`;
}

function edgeElement(edge, d, kind, select) {
  const sure = Math.abs(edge.weight);
  const classes = ["edge", supports(edge) ? "support" : "contradict", kind, edge.isEdited && "edited"];
  return svg(
    "g",
    { class: classes.filter(Boolean).join(" "), "data-edge": edgeKey(edge), onclick: () => select({ edge }) },
    svg("title", {}, opinion(edge)),
    svg("path", { class: "line", d, "stroke-width": 0.5 + 2 * sure ** 2, "stroke-opacity": 0.35 + 0.65 * sure }),
    svg("path", { class: "grip", d }),
  );
}

function sentence({ source, target, weight, isUnsigned }) {
  if (isUnsigned) return `Step ${target + 1} builds on or corrects step ${source + 1}`;
  return weight > 0 ? `Step ${source + 1} supports step ${target + 1}` : `Step ${target + 1} contradicts step ${source + 1}`;
}

const opinion = (edge) => `${sentence(edge)}, ${edge.isEdited ? "by your edit" : `with confidence ${Math.abs(edge.weight).toFixed(2)}`}`;
