// A trace as one bar: its behaviours, where its answer came and changed, and where it repeats itself.

const LABEL_ROOM = 0.12;

function ribbon(stretches, length, className) {
  const paths = [...Map.groupBy(stretches, (one) => one.label)].map(([label, own]) =>
    svg(
      "path",
      { class: label ? `is-${label}` : "repeated", d: own.map(({ start, end }) => `M${start} 0H${end}V1H${start}Z`).join("") },
      svg("title", {}, label ? `${label}: the model ${run.behaviours[label]}` : "It says again what it said before"),
    ),
  );
  return svg("svg", { class: className, viewBox: `0 0 ${length} 1`, preserveAspectRatio: "none" }, paths);
}

// Each sentence reaches to the next, and neighbours with one label merge, so that no seam shows.
function runsOf(sentences, length) {
  const firsts = sentences.filter((one, at) => one.label !== sentences[at - 1]?.label);
  return firsts.map(({ start, label }, at) => ({ start, end: firsts[at + 1]?.start ?? length, label }));
}

// `goTo` takes an offset. A bar without it is a small one, whose marks have no room for words.
function drawBar(trace, sentences, goTo) {
  const labelled = [trace.firstAnswer].filter(Boolean);
  const marks = trace.candidates.map((one) => {
    const isFirst = one === trace.firstAnswer;
    const hasRoom = labelled.every((other) => Math.abs(other.end - one.end) > LABEL_ROOM * trace.length);
    if (hasRoom) labelled.push(one);
    const grade = one.correct == null ? "" : one.correct ? " ✓" : " ✗";
    const title = `${isFirst ? "First answer" : "It turns to the answer"} ${plain(one.answer)}${grade}`;
    const words = goTo && (isFirst || hasRoom) && html("span", {}, isFirst && "first answer ", typeset(one.answer), grade);
    const place = one.end / trace.length;
    const attributes = { class: `mark ${isFirst ? "first" : "change"} ${place > 0.72 ? "late" : ""}`, title, "data-offset": one.end - 1, style: { left: `${100 * place}%` } };
    const content = [html("i", {}, isFirst ? "★" : "◆"), words];
    return goTo ? button(content, () => goTo(one.end - 1), { ...attributes, "aria-label": title }) : html("span", attributes, content);
  });
  const behaviours = ribbon(runsOf(sentences, trace.length), trace.length, "ribbon");
  behaviours.addEventListener("click", (event) => goTo?.(offsetUnder(event, trace)));
  const repeats = ribbon(trace.repeated.map(([start, end]) => ({ start, end })), trace.length, "repeats");
  return html("div", { class: "bar" }, html("div", { class: "marks" }, marks, !goTo && modelMarks(trace)), behaviours, repeats);
}

// The place in the text that a click on a bar means, or undefined for a click beside it.
function offsetUnder({ target, clientX }, trace) {
  const { left, width } = target.closest(".bar")?.getBoundingClientRect() ?? {};
  const mark = target.closest("[data-offset]");
  return mark ? Number(mark.dataset.offset) : width && Math.floor((trace.length * Math.max(clientX - left, 0)) / width);
}

// The list has only a hundred samples of each trace, which needs no unpacking.
function smallBar({ timeline, values }) {
  const samples = [...timeline].map((initial, start) => ({ start, label: BY_INITIAL[initial] }));
  const place = values.first_answer_position;
  const mark = place != null && html("span", { class: "mark first", title: "First answer", style: { left: `${100 * place}%` } }, html("i", {}, "★"));
  return timeline && html("div", { class: "bar" }, html("div", { class: "marks" }, mark), ribbon(runsOf(samples, samples.length), samples.length, "ribbon"));
}

function barLegend(values = {}, withRepeats = true) {
  const key = (mark, label, title, name) =>
    html("span", { class: "group", title }, mark, label, values[name] != null && html("b", { "data-measure": name, "data-value": values[name] }, shown(name, values[name])));
  return html(
    "div",
    { class: "legend" },
    BEHAVIOURS.map((label) => key(swatch(label), label, `The model ${run.behaviours[label]}`, `${label}_share`)),
    withRepeats && key(html("span", { class: "swatch repeated" }), "repeated", MEASURES.repeated_share.description, "repeated_share"),
    key(html("i", { class: "star" }, "★"), "first answer", MEASURES.first_answer_position.description),
    withRepeats && key("◆ ", "another answer, or a return to one"),
  );
}

// The steps as a ruler under the bar.
function drawStrip(steps, length, select) {
  return steps.map((step, at) => {
    const share = (Math.min(step.end, length) - step.start) / length;
    const title = `${at + 1}. ${step.title} (${percent(share)} of the text)`;
    return html("span", { class: "piece", style: { width: `${100 * share}%` }, title, onclick: () => select({ step: at }) }, share > 0.014 && String(at + 1));
  });
}
