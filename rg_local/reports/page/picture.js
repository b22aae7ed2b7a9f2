// The map or the arcs as an SVG file of its own, at the reader's thresholds and with their edits.
// It has the sizes of drawing/picture.py, in points.

const PICTURE = { row: 14.4, lane: 8.6, number: 16, kind: 49, title: 310, characters: 84, blue: "#0072b2", orange: "#d55e00", grey: "#666666" };

function graphPicture(seen) {
  const { steps, graph, firstAnswerStep } = seen;
  const { row, lane, blue, orange, grey } = PICTURE;
  const isMap = preferences.drawing === "map";
  const backbone = isMap ? layOut(steps, graph) : { lanes: [], routes: [], implied: new Set() };
  const placed = new Set([...backbone.routes.map((route) => route.edge), ...(preferences.allEdges ? [] : backbone.implied)]);
  const arcs = graph.edges.filter((edge) => !placed.has(edge));
  const reach = (edge) => 7.2 * span(edge) ** 0.6;
  const [left, right] = [true, false].map((side) => 7 + Math.max(0, ...arcs.filter((edge) => supports(edge) === side).map(reach)));
  const start = isMap ? left + lane * (laneCount(backbone) - 0.3) : left;
  const end = start + PICTURE.number + PICTURE.kind + PICTURE.title;
  const y = (step) => row * (step + 0.55);

  // XML cannot hold control characters.
  const text = (x, at, content, attributes = {}) => svg("text", { x, y: at + 2.3, ...attributes }, content.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " "));
  const line = (edge, d, width, opacity = 1) =>
    svg("path", { d, fill: "none", stroke: supports(edge) ? blue : orange, "stroke-width": width, opacity, "stroke-dasharray": !supports(edge) && "3.5 1.6" });
  const dot = (role, cx, cy) =>
    role === "abandoned"
      ? svg("path", { d: `M${cx - 2} ${cy - 2}l4 4m0 -4l-4 4`, stroke: grey, "stroke-width": 1.6 })
      : svg("circle", { cx, cy, r: { kept: 3, check: 2.25 }[role] ?? 1.75, stroke: blue, fill: role === "check" ? "white" : blue });

  const curves = arcs.map((edge) => {
    const [x, sweep] = supports(edge) ? [left, 0] : [end, 1];
    const [from, to] = [y(edge.source + 0.125), y(edge.target - 0.125)];
    return line(edge, `M${x} ${from}A${reach(edge)} ${(to - from) / 2} 0 0 ${sweep} ${x} ${to}`, 0.25 + edge.weight ** 2);
  });
  const routes = backbone.routes.map((route) => {
    const [width, opacity] = { main: [2.2, 1], branch: [1, 0.9], merge: [0.5, 0.5] }[routeKind(route, steps)];
    return line(route.edge, routePath(route, backbone, (x, step) => `${left + lane * x} ${y(step)}`), width, opacity);
  });
  const rows = steps.map(({ title, kind, role }, at) => {
    const [hasAnswer, x] = [at === firstAnswerStep, start + PICTURE.number];
    const room = PICTURE.characters - 16 * hasAnswer;
    return [
      isMap && dot(role, left + lane * backbone.lanes[at], y(at)),
      svg("rect", { x: start, y: y(at - 0.44), width: end - start, height: 0.88 * row, fill: hasAnswer ? "#fdf0c4" : role === "kept" ? "#e4eff7" : "#f6f6f6" }),
      text(x - 3.6, y(at), String(at + 1), { "text-anchor": "end", "font-weight": "bold" }),
      kind && [svg("rect", { x, y: y(at - 0.3), width: 3.6, height: 0.6 * row, fill: run.colours[kind] }), text(x + 6, y(at), kind, { fill: grey })],
      text(x + PICTURE.kind, y(at), title.length > room ? `${title.slice(0, room - 3).replace(/ \S*$/, "")}...` : title),
      hasAnswer && text(end - 3.6, y(at), "★ first answer", { "text-anchor": "end", "font-weight": "bold" }),
    ];
  });

  const bottom = y(steps.length + 0.4);
  const roles = Object.keys(ROLES).filter((role) => isMap && steps.some((step) => step.role === role));
  const hidden = preferences.allEdges ? 0 : backbone.implied.size;
  const keys = [
    [{ weight: 1 }, `${linkName(graph)}${hidden ? ` (${hidden} implied not shown)` : ""}`],
    graph.edges.some((edge) => !supports(edge)) && [{ weight: -1 }, "contradicted later"],
  ].filter(Boolean);
  const legend = [
    roles.map((role, at) => [dot(role, start + 6 + 70 * at, bottom), text(start + 17 + 70 * at, bottom, role)]),
    keys.map(([edge, label], at) => [line(edge, `M${start + 140 * at} ${bottom + 11}h13`, 1.2), text(start + 17 + 140 * at, bottom + 11, label)]),
    editCount(seen.edits) > 0 && text(end, bottom, "with a reader's edits", { "text-anchor": "end", fill: grey }),
  ];
  const [width, height] = [end + right, bottom + 20];
  return svg(
    "svg",
    { class: "picture", width: `${width}pt`, height: `${height}pt`, viewBox: `0 0 ${width} ${height}`, "font-family": "DejaVu Sans, sans-serif", "font-size": 6.5 },
    svg("rect", { width, height, fill: "white" }),
    curves,
    routes,
    rows,
    legend,
  );
}

function saveSvg(seen, name) {
  download(`${name.replace(/[^\w-]+/g, "_").slice(0, 100)}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(graphPicture(seen)));
}

// The browser's print dialogue writes the PDF, on a page of the picture's size.
function savePdf(seen) {
  const picture = graphPicture(seen);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`@page { margin: 0; size: ${picture.getAttribute("width")} ${picture.getAttribute("height")} }`);
  document.adoptedStyleSheets = [sheet];
  document.body.append(picture);
  addEventListener("afterprint", () => (picture.remove(), (document.adoptedStyleSheets = [])), { once: true });
  print();
}
