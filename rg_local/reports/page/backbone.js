// The layout of the map. It follows drawing/backbone.py line by line, and the tests hold it to that.

function layOut(steps, graph) {
  const support = graph.edges.filter(supports);
  const against = graph.edges.filter((edge) => !supports(edge));
  const reaches = steps.map(() => new Set());
  const implied = new Set();
  for (const edge of support.toSorted((a, b) => b.source - a.source || a.target - b.target)) {
    if (reaches[edge.source].has(edge.target)) implied.add(edge);
    for (const step of [edge.target, ...reaches[edge.target]]) reaches[edge.source].add(step);
  }
  const needed = support.filter((edge) => !implied.has(edge));
  const hasRoles = Boolean(steps[0].role);
  const line = hasRoles ? [...steps.keys()].filter((step) => steps[step].role === "kept") : [steps.length - 1];
  for (let edge; !hasRoles && (edge = surest(needed, line[0])); ) line.unshift(edge.source);

  const along = support.filter(({ source, target }) => line[line.indexOf(target) - 1] === source);
  const anchors = steps.map((_, step) => (line.includes(step) ? surest(along, step) : (surest(needed, step) ?? surest(against, step))));
  for (const edge of along) implied.delete(edge);
  return { implied, ...routed(line, anchors, needed.filter((edge) => !anchors.includes(edge))) };
}

function surest(edges, target) {
  const into = edges.filter((edge) => edge.target === target);
  return into.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight) || b.source - a.source)[0];
}

function routed(line, anchors, others) {
  const leadsTo = new Map();
  function claim(first, last, target, preferred) {
    const cells = (lane) => Array.from({ length: last - first + 1 }, (_, at) => `${first + at} ${lane}`);
    const isFree = (lane) => lane > 0 && cells(lane).every((cell) => (leadsTo.get(cell) ?? target) === target);
    let lane = isFree(preferred) ? preferred : 1;
    while (!isFree(lane)) lane++;
    for (const cell of cells(lane)) leadsTo.set(cell, target);
    return lane;
  }

  const lanes = [];
  anchors.forEach((anchor, step) => {
    lanes.push(line.includes(step) ? 0 : claim(anchor ? anchor.source + 1 : step, step, step, anchor ? lanes[anchor.source] : 0));
  });
  const routes = anchors.filter(Boolean).map((edge) => ({ edge, lane: lanes[edge.target], isBackbone: true }));
  for (const edge of others.toSorted((a, b) => a.target - b.target || a.source - b.source)) {
    routes.push({ edge, lane: claim(edge.source + 1, edge.target - 1, edge.target, lanes[edge.source]), isBackbone: false });
  }
  return { lanes, routes };
}
