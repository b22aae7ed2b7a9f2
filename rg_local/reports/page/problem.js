// One problem: where its wrong samples depart, and all samples as bars on one scale, right beside wrong.

async function problemView({ problem, among }) {
  if (!PROBLEMS.has(problem)) return notFound("problem");
  const { rows, name } = PROBLEMS.get(problem);
  const [lineup, listed, ...traces] = await Promise.all([unpackBlock(`problem-${rows[0].number}`), findProblems(parsed(among)), ...rows.map(unpack)]);
  const longest = Math.max(...traces.map((trace) => trace.length));
  const origins = new Set(rows.map(origin)).size;
  const page = {
    traces,
    name: (row) => (origins === rows.length ? shortOrigin(row) : origins > 1 ? `${shortOrigin(row)} (${shortId(row)})` : shortId(row)),
    // A place is a sample's number and an offset.
    open: (place, versus) =>
      link({ trace: rows[place.sample].id, at: place.offset, ...(versus && { versus: rows[versus.sample].id, at2: versus.offset, show: "text" }), within: "problem", among }),
  };

  function sample(trace) {
    const { row } = trace;
    const place = row.values.first_answer_position;
    const bar = drawBar(trace, corrected(trace, run.thresholds).sentences);
    bar.style.width = `${(100 * trace.length) / longest}%`;
    const facts = [`${whole(row.values.tokens)} tokens`, place != null && `★ at ${percent(place)}`, row.values.answer_changes > 0 && counted(row.values.answer_changes, "change")];
    const { settled_position: settled, turning_step: turn } = row.values;
    facts.push(settled != null && `settles at ${percent(settled)}`, turn != null && `${trace.rollouts.sought} in step ${turn + 1}`);
    // A click on the bar, or on one of its marks, opens the trace at that place.
    const address = (offset) => page.open({ sample: traces.indexOf(trace), offset });
    const aim = (event) => event.currentTarget.setAttribute("href", address(offsetUnder(event, trace)));
    return html(
      "a",
      { class: "sample", href: address(), title: row.id, onclick: aim, onauxclick: aim },
      html("b", { class: "answer", title: plain(trace.finalAnswer) }, trace.finalAnswer.length ? typeset(trace.finalAnswer) : run.hasText && "none"),
      html("div", { class: "about" }, html("u", {}, page.name(row)), flagChips(row), isEdited(row) && html("span", { class: "chip edited" }, "edited"), html("span", { class: "muted" }, facts.filter(Boolean).join(" · "))),
      bar,
    );
  }
  const byOutcome = Map.groupBy(samplesOf(problem).map((row) => traces[rows.indexOf(row)]), (trace) => outcome(trace.row));
  const columns = Object.keys(OUTCOME_MARKS)
    .filter((name) => byOutcome.has(name))
    .map((name) => html("section", { class: name }, html("h2", {}, `${OUTCOME_MARKS[name]}: ${byOutcome.get(name).length}`), byOutcome.get(name).map(sample)));
  const [{ asked, shortGold }] = traces;
  function turn(by, label) {
    const other = listed[listed.findIndex((one) => one.id === problem) + by];
    return other ? html("a", { href: link({ problem: other.id, among }) }, label) : html("span", { class: "muted" }, label);
  }
  const question = asked.length > 0 && html("p", { class: "question", dir: "auto", tabindex: 0 }, typeset(asked));
  const element = html(
    "div",
    { class: "page problem" },
    html(
      "div",
      { class: "answers" },
      html("h1", {}, `Problem ${name}`),
      shortGold.length > 0 && html("span", { class: "fact" }, "Gold ", html("b", {}, typeset(shortGold))),
      html("span", { class: "gap" }),
      turn(-1, "← Previous problem"),
      turn(1, "Next problem →"),
    ),
    question,
    departureSection(lineup, page),
    html("h2", {}, "All samples"),
    barLegend(),
    traces.some(hasProbes) && html("div", { class: "legend" }, html("span", {}, "○ the forced answer settles"), traces.some((trace) => trace.rollouts) && html("span", {}, "▼ the step that lost the answer, ▲ the step that won it")),
    html("div", { class: "outcomes" }, columns),
    html("p", { class: "muted note" }, `${run.hasText ? "Each sample's final answer is on its left. " : ""}All bars have one scale, in characters.`),
  );
  // A very long question has instructions and examples first, and its options last.
  return { title: `Problem ${name}`, element, onShown: () => question && (question.scrollTop = question.scrollHeight) };
}
