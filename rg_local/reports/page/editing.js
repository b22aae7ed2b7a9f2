// The controls with which a reader corrects an edge, a boundary or a behaviour.
// `change(kind, changes, selection)` saves an edit, and selects what it is given.

function editControls(trace, seen, { step, edge, sentence: number }, change, select) {
  const row = (...content) => html("div", { class: "groups editing" }, content);
  // It is kept even if the judge agrees, since at other thresholds the judge may not.
  const setEdge = (pair, sign) => change("edges", { [edgeKey(pair)]: sign }, sign ? { edge: pair } : { step: pair.target });
  function setLabel(numbers, label, selection) {
    const changes = numbers.map((at) => trace.sentences[at]).map((one) => [one.start, one.label === label ? null : label]);
    change("labels", Object.fromEntries(changes), selection);
  }

  if (edge) {
    const flip = button(supports(edge) ? "Flip to contradiction" : "Flip to support", () => setEdge(edge, -Math.sign(edge.weight)));
    return row(flip, button("Remove this edge", () => setEdge(edge, 0)));
  }
  if (number != null) {
    const go = (by, label) => button(label, () => select({ sentence: number + by }), { disabled: !seen.sentences[number + by], name: `sentence${by}` });
    const labels = BEHAVIOURS.map((label) =>
      button([swatch(label), label], () => setLabel([number], label, { sentence: number }), {
        name: label,
        title: `The model ${run.behaviours[label]}`,
        "aria-pressed": String(label === seen.sentences[number].label),
      }),
    );
    return [row(html("b", {}, `Sentence ${number + 1}`), go(-1, "← Earlier"), go(1, "Later →")), row(labels)];
  }
  if (step == null) return [html("div", {}, "Select an edge, a step, or a sentence in the text. Boundaries move between the paragraphs."), row(editList(seen, change))];

  const { start, end } = seen.steps[step];
  const own = [...seen.sentences.keys()].filter((at) => start <= seen.sentences[at].start && seen.sentences[at].start < end);
  const linked = new Set([step, ...[...seen.graph.incoming[step], ...seen.graph.outgoing[step]].flatMap((one) => [one.source, one.target])]);
  const others = [...seen.steps.keys()].filter((at) => !linked.has(at));
  const partner = menu("The other step", others.map((at) => [at, `${at + 1}. ${seen.steps[at].title}`]), null, () => {});
  const add = (sign) => () => setEdge({ source: Math.min(step, partner.value), target: Math.max(step, partner.value) }, sign);
  const kind = menu("The behaviour of all its sentences", BEHAVIOURS.map((label) => [label, label]), seen.steps[step].kind, () => {});
  return [
    others.length > 0 && row("With", partner, button("Add support", add(1)), button("Add contradiction", add(-1))),
    own.length > 0 && row(kind, button("Set all its sentences", () => setLabel(own, kind.value, { step })), button("One by one", () => select({ sentence: own[0] }))),
  ];
}

function editList({ edits }, change) {
  const undo = (label, kind, keys) => button(`Undo: ${label}`, () => change(kind, Object.fromEntries(keys.map((key) => [key, null])), {}));
  const [starts, labels] = [Object.keys(edits.starts), Object.keys(edits.labels)];
  return [
    Object.entries(edits.edges).map(([key, sign]) => undo(`${["contradiction", "no edge", "support"][sign + 1]} ${key.split("-").map((at) => +at + 1).join("–")}`, "edges", [key])),
    // Together, since one alone could land beyond its neighbour.
    starts.length > 0 && undo(counted(starts.length, "moved start"), "starts", starts),
    labels.length > 0 && undo(counted(labels.length, "behaviour"), "labels", labels),
  ];
}

// It stands before a paragraph that is not the first of its step, so no step can become empty.
function boundaryControls(trace, steps, step, unit, change) {
  const move = (at) => button(`Start step ${at + 1} here`, () => change("starts", { [at]: unit === trace.steps[at].first ? null : unit }, { step: at }));
  return html("div", { class: "boundary" }, step > 0 && move(step), step + 1 < steps.length && move(step + 1));
}
