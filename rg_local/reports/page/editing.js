// The controls with which a reader corrects an edge, a boundary or a behaviour.
// `change(name, changes, selection)` saves an edit, and selects what it is given.

function editControls(trace, seen, { step, edge, sentence: number }, change, select) {
  const row = (...content) => html("div", { class: "groups editing" }, content);
  // It is kept even if the judge agrees, since at other thresholds the judge may not.
  function setEdge(pair, sign) {
    const name = `${["contradiction", "no edge", "support"][sign + 1]} between steps ${pair.source + 1} and ${pair.target + 1}`;
    change(name, { edges: { [edgeKey(pair)]: sign } }, sign ? { edge: pair } : { step: pair.target });
  }
  function setLabel(numbers, label, selection) {
    const changes = numbers.map((at) => trace.sentences[at]).map((one) => [one.start, one.label === label ? null : label]);
    change(`${label} for ${counted(numbers.length, "sentence")}`, { labels: Object.fromEntries(changes) }, selection);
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
  if (step == null) {
    const takenBack = EDIT_KINDS.map((kind) => [kind, Object.fromEntries(Object.keys(seen.edits[kind]).map((key) => [key, null]))]);
    const clear = button("Remove all edits", () => change("removing all edits", Object.fromEntries(takenBack), {}));
    return [html("div", {}, "Select an edge, a step, or a sentence in the text. Boundaries move between the paragraphs."), editCount(seen.edits) > 0 && row(clear)];
  }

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

// They stand in the header, where no selection hides them and no edit moves them.
function historyControls(row, onTravel) {
  const lists = historyOf(row);
  if (!row.editKey || !(session.isEditing || lists.undo.length || lists.redo.length)) return null;
  function control(way, label, keys) {
    const next = lists[way].at(-1);
    // Not `disabled`, which would drop the keyboard's focus.
    return button(label, () => onTravel(way), { name: way, "aria-disabled": String(!next), title: next ? `${label} ${next.name} (${keys})` : `Nothing to ${way}` });
  }
  return html("span", { class: "group editing history" }, control("undo", "Undo", "Ctrl+Z"), control("redo", "Redo", "Ctrl+Shift+Z"));
}

// A click may put another control under the pointer. The second click of a double click must not press that one.
function guardDoubleClicks(element) {
  let pressed;
  function guard(event) {
    const target = event.target.closest("button");
    const name = target && (target.name || target.textContent);
    if (event.detail > 1 && pressed && name !== pressed) event.stopPropagation();
    else pressed = name;
  }
  element.addEventListener("click", guard, { capture: true });
}

// It stands before a paragraph that is not the first of its step, so no step can become empty.
function boundaryControls(trace, steps, step, unit, change) {
  function move(at) {
    const starts = { [at]: unit === trace.steps[at].first ? null : unit };
    return button(`Start step ${at + 1} here`, () => change(`the new start of step ${at + 1}`, { starts }, { step: at }), { name: `start ${at} ${unit}` });
  }
  return html("div", { class: "boundary" }, step > 0 && move(step), step + 1 < steps.length && move(step + 1));
}
