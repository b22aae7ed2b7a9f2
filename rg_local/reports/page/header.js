// What stands above a trace: who wrote it, what it answered, and its measures.

const TILES = ["tokens", "steps", "exploration_density", "branching_ratio", "convergence_ratio", "linearity", "depth", "abandoned_share", "contradicted_share", "tool_calls"].filter(
  (name) => name in MEASURES,
);

function traceHeader(trace, seen, goTo, onTravel) {
  const { row, firstAnswer } = trace;
  const fact = (label, pieces, otherwise) => html("span", { class: "fact", title: plain(pieces) }, `${label} `, html("b", {}, pieces.length ? typeset(pieces) : otherwise));
  const [place, changes] = [row.values.first_answer_position, row.values.answer_changes];
  const when =
    firstAnswer && place != null
      ? button(`★ first reached ${percent(place)} in, in step ${seen.firstAnswerStep + 1}`, () => goTo(firstAnswer.end - 1), { class: "when" })
      : seen.steps && seen.sentences.length > 0 && html("span", { class: "muted" }, whyNoAnswer(trace));
  const count = editCount(seen.edits);
  const { support, contradict } = seen.thresholds;
  const own = sameThresholds(seen.thresholds, run.thresholds) ? "" : `, at thresholds ${support} and ${contradict}`;
  const edits = [historyControls(row, onTravel), count > 0 && html("span", { class: "chip edited" }, counted(count, "edit") + own)];
  return [
    html("div", { class: "who" }, html("h1", { title: row.id }, shortId(row)), html("span", { class: "muted", title: origin(row) }, origin(row)), flagChips(row), edits),
    html(
      "div",
      { class: "answers" },
      outcomeChip(row),
      run.hasText && [trace.shortGold.length > 0 && fact("Gold", trace.shortGold), fact("Answer", trace.finalAnswer, "none")],
      when,
      changes > 0 && html("span", { class: "muted" }, counted(changes, "change")),
    ),
  ];
}

function whyNoAnswer({ row, finalAnswer }) {
  if (finalAnswer.length || !run.hasText) return "no first answer was found in the reasoning";
  return row.flags.includes("truncated") ? "it was cut off before it gave one" : "none could be read";
}

// The page recomputes the measures that it knows. The others are the run's, and say so if that matters.
function drawTiles(row, seen) {
  const hasMoved = !sameThresholds(run.thresholds, seen.thresholds) || editCount(seen.edits) > 0;
  function tile(name) {
    const isLive = Object.hasOwn(seen.values, name);
    const value = isLive ? seen.values[name] : row.values[name];
    const { label, description, mayMove } = MEASURES[name];
    const note = hasMoved && mayMove && !isLive ? " (as the run has it)" : "";
    return html("div", { title: description }, html("b", { "data-measure": name, "data-value": value }, shown(name, value)), html("span", {}, label + note));
  }
  const isInLegend = (name) => BEHAVIOURS.some((label) => name === `${label}_share`);
  const rest = Object.keys(MEASURES).filter((name) => !TILES.includes(name) && !isInLegend(name));
  const fields = Object.entries(row.metadata).map(([name, value]) => html("div", {}, html("b", {}, String(value)), html("span", {}, name)));
  return [TILES.map(tile), html("details", {}, html("summary", {}, "More"), html("div", { class: "more" }, rest.map(tile), fields))];
}
