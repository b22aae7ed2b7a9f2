// The problems, and all samples of one problem as bars on one scale, right beside wrong.

function problemsView() {
  const results = html("tbody");
  const problems = [...rowsByProblem];
  function line([problem, rows]) {
    const outcomes = Map.groupBy(rows, outcome);
    return html(
      "tr",
      {},
      html("td", { class: "trace" }, html("a", { href: link({ problem }) }, problem), html("div", { class: "muted" }, typeset(rows[0].question))),
      Object.keys(OUTCOME_MARKS).map((name) => html("td", { class: "figure" }, whole(outcomes.get(name)?.length ?? 0))),
    );
  }
  const more = button("Show more", showMore);
  function showMore() {
    results.append(...problems.splice(0, 5 * ROWS_AT_ONCE).map(line));
    more.hidden = !problems.length;
  }
  showMore();
  const head = html("tr", {}, html("th", {}, "Problem"), ["Right", "Wrong", "Ungraded"].map((title) => html("th", { class: "figure" }, title)));
  return { title: "Problems", element: html("div", { class: "page" }, fileLinks(), html("table", { class: "traces problems" }, html("thead", {}, head), results), more) };
}

async function problemView({ problem }) {
  if (!rowsByProblem.has(problem)) return notFound("problem");
  const traces = await Promise.all(rowsByProblem.get(problem).map(unpack));
  const longest = Math.max(...traces.map((trace) => trace.length));
  const hasOrigins = new Set(traces.map((trace) => origin(trace.row))).size > 1;

  function sample(trace) {
    const { row } = trace;
    const place = row.values.first_answer_position;
    const bar = drawBar(trace, corrected(trace, run.thresholds).sentences);
    bar.style.width = `${(100 * trace.length) / longest}%`;
    const facts = [`${whole(row.values.tokens)} tokens`, place != null && `★ at ${percent(place)}`, row.values.answer_changes > 0 && counted(row.values.answer_changes, "change")];
    const { settled_position: settled, turning_step: turn } = row.values;
    facts.push(settled != null && `settles at ${percent(settled)}`, turn != null && `${trace.rollouts.sought} in step ${turn + 1}`);
    return html(
      "a",
      { class: "sample", href: link({ trace: row.id }), title: row.id },
      html("b", { class: "answer", title: plain(trace.finalAnswer) }, trace.finalAnswer.length ? typeset(trace.finalAnswer) : run.hasText && "none"),
      html("div", { class: "about" }, html("u", {}, hasOrigins ? shortOrigin(row) : shortId(row)), flagChips(row), isEdited(row) && html("span", { class: "chip edited" }, "edited"), html("span", { class: "muted" }, facts.filter(Boolean).join(" · "))),
      bar,
    );
  }
  const byOutcome = Map.groupBy(traces.toSorted((a, b) => a.length - b.length), (trace) => outcome(trace.row));
  const columns = Object.keys(OUTCOME_MARKS)
    .filter((name) => byOutcome.has(name))
    .map((name) => html("section", { class: name }, html("h2", {}, `${OUTCOME_MARKS[name]}: ${byOutcome.get(name).length}`), byOutcome.get(name).map(sample)));
  const [{ question, shortGold }] = traces;
  const element = html(
    "div",
    { class: "page problem" },
    html("div", { class: "answers" }, html("h1", {}, `Problem ${problem}`), shortGold.length > 0 && html("span", { class: "fact" }, "Gold ", html("b", {}, typeset(shortGold)))),
    question.length > 0 && html("p", { class: "question", dir: "auto", tabindex: 0 }, typeset(question)),
    barLegend(),
    traces.some(hasProbes) && html("div", { class: "legend" }, html("span", {}, "○ the forced answer settles"), traces.some((trace) => trace.rollouts) && html("span", {}, "▼ the step that lost the answer, ▲ the step that won it")),
    html("div", { class: "outcomes" }, columns),
    html("p", { class: "muted note" }, `${run.hasText ? "Each sample's final answer is on its left. " : ""}All bars have one scale, in characters.`),
  );
  return { title: `Problem ${problem}`, element };
}
