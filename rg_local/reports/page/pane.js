// One trace: its header, its bar, its graph and its text, kept in step with each other.
// A selection has one of `step`, `edge` and `sentence`, or nothing.

// `scale` is the bar's share of the width. `onRead` is called before some place of the text is shown.
function tracePane(trace, { thresholds, phrases, scale, selection, onSelect, onEdit, onRead }) {
  const { row } = trace;
  const [header, tiles, timeline, holder, graphTools] = ["head", "tiles", "timeline", "holder", "tools graph-tools"].map((name) => html("div", { class: name }));
  const inspector = html("div", { class: "inspector", "aria-live": "polite" });
  const text = html("div", { class: "text", tabindex: 0, role: "region", "aria-label": "The trace's text", onclick: pickSentence });
  const missing = !trace.steps && html("p", { class: "notice" }, `This trace has no graph: ${trace.reason ?? FLAGS[row.flags[0]][0]}.`);
  const element = html("article", { class: missing ? "pane no-graph" : "pane" }, header, timeline, missing || [graphTools, holder, tiles, inspector], text);
  const impliedLabel = html("span");
  let seen, drawing, sections, strip;

  const asCorrected = () => ({ ...corrected(trace, thresholds), thresholds });

  function write() {
    // An edited trace keeps its thresholds, so that its labels are the graph that the reader saw.
    if (isEdited(row)) ({ thresholds } = editsOf(row));
    seen = asCorrected();
    const written = writeText(trace, seen, phrases, select, change);
    sections = written.sections;
    // The paragraph at the top stays there, whatever appears above it.
    const paragraphs = () => [...text.querySelectorAll("p")];
    const top = paragraphs().findIndex((one) => one.offsetTop >= text.scrollTop);
    const gap = text.scrollTop && paragraphs()[top]?.offsetTop - text.scrollTop;
    keepingScroll(text, () => fill(text, written.content));
    text.classList.toggle("tinted", preferences.tinted || session.isEditing);
    text.classList.toggle("editable", session.isEditing);
    draw();
    if (gap && paragraphs()[top]) text.scrollTop = paragraphs()[top].offsetTop - gap;
  }

  function redraw(values) {
    thresholds = { ...thresholds, ...values };
    seen = asCorrected();
    draw();
  }

  function draw() {
    fill(header, traceHeader(trace, seen, goTo, onTravel));
    strip = html("div", { class: "strip" }, seen.steps && drawStrip(seen.steps, trace.length, select));
    const hasBar = seen.sentences.length > 0;
    fill(timeline, hasBar && drawBar(trace, seen.sentences, goTo), strip, hasBar && barLegend({ ...row.values, ...seen.values }), modelTracks(trace, goTo));
    if (missing) return;
    drawing = drawGraph(seen, select);
    keepingScroll(holder, () => fill(holder, drawing.element));
    fill(tiles, drawTiles(row, seen));
    fill(impliedLabel, `Show ${counted(drawing.implied, "implied edge")}`);
    impliedLabel.parentNode.hidden = !drawing.implied;
    sections.forEach((section, at) => fill(section.querySelector(".tags"), stepTags(seen, at)));
    light();
  }

  function light() {
    // Edges are made anew at each redraw, and a link may name a step or an edge that is not there.
    if (selection.edge) selection = { edge: seen.graph.edges.find((one) => edgeKey(one) === edgeKey(selection.edge)) };
    else if (!seen.steps[selection.step] && !(session.isEditing && selection.sentence != null)) selection = {};
    const isOnlyEditing = session.isEditing && !selection.edge && selection.step == null;
    drawing.light(selection);
    fill(inspector, !isOnlyEditing && inspect(seen, selection, select, (step) => (onRead(), select({ step }))), session.isEditing && editControls(trace, seen, selection, change, select));
    sections.forEach((section, at) => {
      section.classList.toggle("chosen", at === selection.step);
      strip.children[at].classList.toggle("chosen", at === selection.step);
    });
    markSentence(selection.sentence);
  }

  function markSentence(number) {
    for (const one of text.querySelectorAll(".sentence.chosen")) one.classList.remove("chosen");
    const parts = [...text.querySelectorAll(`[data-sentence="${number}"]`)];
    for (const one of parts) one.classList.add("chosen");
    return parts[0];
  }

  function reveal() {
    const step = selection.step ?? selection.edge?.target;
    if (selection.sentence != null) markSentence(selection.sentence)?.scrollIntoView({ block: "nearest" });
    if (step == null || missing) return;
    text.scrollTop = sections[step].offsetTop;
    text.scrollIntoView({ block: "nearest" });
    drawing.nodes[step].scrollIntoView({ block: "nearest" });
  }

  function select(chosen, pressed = inspector.contains(document.activeElement) && document.activeElement) {
    if (missing) return;
    selection = chosen;
    light();
    reveal();
    // The button that was pressed is gone, and the keyboard must not lose its place.
    const buttons = [...inspector.querySelectorAll("button:enabled")];
    if (chosen.step != null) drawing.nodes[chosen.step].focus({ preventScroll: true });
    else if (pressed) (buttons.find((one) => one.name === pressed.name) ?? buttons[0] ?? drawing.nodes[0]).focus();
    onSelect(selection.edge ? selection : { step: currentStep() });
  }

  function goTo(offset) {
    onRead();
    const step = seen.steps && stepAt(seen.steps, offset);
    select({ step });
    // A trace that is not in English has no sentences.
    const paragraph = text.querySelector(`[data-unit="${trace.offsets.findLastIndex((start) => start <= offset)}"]`);
    (markSentence(seen.sentences.findLastIndex((one) => one.start <= offset)) ?? paragraph)?.scrollIntoView({ block: "center" });
    onSelect({ step, offset: Math.floor(offset) });
  }

  // The hit's step is selected, so that the next step is the one after the hit.
  function showHit(mark) {
    onRead();
    if (!missing) {
      selection = { step: sections.indexOf(mark.closest("section")) };
      light();
    }
    mark.scrollIntoView({ block: "center" });
  }

  function change(name, changes, next) {
    const pressed = document.activeElement;
    // If another tab has changed this trace, the reader has to see that first.
    const isCurrent = JSON.stringify(editsOf(row)) === JSON.stringify(seen.edits);
    if (isCurrent) edit(row, name, { ...changes, thresholds });
    onEdit();
    select(isCurrent ? next : {}, pressed);
  }

  function keepThresholds() {
    if (!isEdited(row)) return;
    edit(row, "the new thresholds", { thresholds });
    redraw();
  }

  function onTravel(way) {
    const hadFocus = header.contains(document.activeElement);
    travel(row, way);
    onEdit();
    if (hadFocus) header.querySelector(`[name=${way}]`).focus();
    else if (document.activeElement === document.body) text.focus();
  }

  function pickSentence(event) {
    const number = event.target.closest(".sentence")?.dataset.sentence;
    if (session.isEditing && number) select({ sentence: Number(number) });
  }

  const currentStep = () => (selection.sentence != null ? stepAt(seen.steps, seen.sentences[selection.sentence].start) : (selection.step ?? selection.edge?.target));

  function move(by) {
    const from = missing ? null : currentStep();
    if (!missing) select({ step: from == null ? 0 : Math.min(Math.max(from + by, 0), seen.steps.length - 1) });
  }

  const implied = checkbox(impliedLabel, preferences.allEdges, (allEdges) => (prefer({ allEdges }), redraw()));
  implied.title = "Edges that a longer path of support implies. The metrics count them either way.";
  fill(
    graphTools,
    switcher([["map", "Map"], ["arcs", "Arcs"]], preferences.drawing, (value) => (prefer({ drawing: value }), redraw())),
    implied,
    html("span", { class: "gap" }),
    html("span", { class: "group muted" }, "Save as", button("SVG", () => saveSvg(seen, row.id)), button("PDF", () => savePdf(seen))),
  );
  timeline.style.setProperty("--scale", scale);
  guardDoubleClicks(element);
  write();
  return { element, text, write, redraw, reveal, select, move, goTo, showHit, keepThresholds, onTravel, thresholds: () => thresholds };
}

function keepingScroll(element, action) {
  const { scrollTop } = element;
  action();
  element.scrollTop = scrollTop;
}
