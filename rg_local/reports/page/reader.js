// A trace's text, in sections by step.

function writeText(trace, seen, phrases, select, change) {
  const { steps } = seen;
  const sentences = seen.sentences.map((one, number) => ({ ...one, number }));
  function paragraph(unit) {
    const [from, to] = [trace.offsets[unit], trace.offsets[unit + 1]];
    const own = sentences.filter((one) => one.start < to && one.end > from).map((one) => ({ ...one, start: one.start - from, end: one.end - from }));
    return [unit === 0 && callsAfter(0), html("p", { dir: "auto", "data-unit": unit }, typeset(trace.units[unit], { sentences: own, phrases })), callsAfter(unit + 1)];
  }
  const callsAfter = (units) => trace.toolCalls.filter((call) => call.unitsBefore === units).map((call) => toolCall(call, phrases));
  const aside = (title, pieces) =>
    pieces.length > 0 && html("section", { class: "aside" }, html("h2", {}, title), html("p", { dir: "auto" }, typeset(pieces, { phrases })));

  const sections = (steps ?? []).map((step, at) => {
    const units = [...trace.sizes.keys()].slice(step.first, step.last + 1);
    const canMove = (unit) => session.isEditing && unit > step.first;
    return html(
      "section",
      {},
      html("h2", { onclick: () => select({ step: at }) }, html("span", {}, `${at + 1}. `, typeset(step.pieces, { phrases })), step.kind && kindChip(step.kind), html("span", { class: "tags" })),
      run.hasText
        ? units.map((unit) => [canMove(unit) && boundaryControls(trace, steps, at, unit, change), otherContinuation(trace, unit), paragraph(unit)])
        : html("p", { class: "muted" }, `${counted(units.length, "paragraph")}, left out of this report.`),
    );
  });
  const body = steps ? sections : html("section", {}, trace.units.length ? [...trace.units.keys()].map(paragraph) : callsAfter(0));
  return { sections, content: [aside("Question", trace.asked), body, aside("Answer", trace.answer), aside("Gold answer", trace.gold)] };
}

// Closed, it takes one line, so that the thoughts around it can be read in a row.
function toolCall({ name, arguments: given, result, failed }, phrases) {
  const code = (text) => html("pre", { tabindex: 0 }, typeset([text], { phrases, asSource: true }));
  const hasHit = phrases.some((phrase) => isIn([given, result], phrase));
  const lastLine = result == null ? "no result" : result.trim().split("\n").at(-1) || "an empty result";
  return html(
    "details",
    { class: failed ? "call failed" : "call", open: hasHit },
    html("summary", {}, html("b", {}, failed ? `${name} failed` : name), ` → ${lastLine.slice(0, 200)}`),
    code(given),
    result != null && code(result),
  );
}
