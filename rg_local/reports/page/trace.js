// The view of one trace, or of two side by side.

async function traceView(at) {
  const rows = [at.trace, at.versus].filter((id) => id != null).map((id) => rowsById.get(id));
  if (rows.includes(undefined)) {
    const where = run.files.length > 1 ? "this file of the report" : "this report";
    return { title: "Not found", element: html("div", { class: "page" }, html("p", {}, `That trace is not in ${where}.`), fileLinks()) };
  }
  const [row] = rows;
  choices.lastRead = row;
  for (const name of ["support", "contradict"]) if (at[name] >= 0.05 && at[name] <= 1) choices.thresholds[name] = Number(at[name]);
  const wasComparing = document.activeElement.matches(".reading select:focus-visible");
  const traces = await Promise.all(rows.map(unpack));
  const onStep = (step) => remember({ step: step == null ? null : step + 1 });
  const panes = traces.map((trace, side) => (side ? tracePane(trace, null, () => {}) : tracePane(trace, at.step - 1, onStep)));
  const redraw = () => panes.forEach((pane) => pane.redraw());

  const order = choices.listed.includes(row) ? choices.listed : run.rows;
  const neighbour = (by) => order[order.indexOf(row) + by];
  const turn = (by, label) =>
    neighbour(by) ? html("a", { href: link({ trace: neighbour(by).id }) }, label) : html("span", { class: "muted" }, label);
  const others = run.rows.filter((other) => other.problem === row.problem && other !== row);
  const compare = menu(
    "Compare with another trace of this problem",
    [["", at.versus ? "Stop comparing" : "Compare with…"], ...others.map((one) => [one.id, `${OUTCOME_MARKS[outcome(one)]}: ${origin(one)} (${shortId(one)})`])],
    at.versus ?? "",
    (versus) => (location.hash = link({ trace: row.id, versus })),
  );
  const asSource = (event) => {
    choices.asSource = event.target.checked;
    panes.forEach((pane) => (pane.write(), pane.redraw(), pane.reveal()));
  };
  const tools = html(
    "div",
    { class: "tools" },
    turn(-1, "← Previous"),
    turn(1, "Next →"),
    others.length > 0 && compare,
    html("span", { class: "gap" }),
    thresholdSliders(redraw),
    html("label", {}, html("input", { type: "checkbox", checked: choices.asSource, onchange: asSource }), "LaTeX source"),
  );

  function onKey(event) {
    const pane = panes.find((one) => one.element.contains(event.target)) ?? panes[0];
    // In the text, the arrows scroll, as they do anywhere else.
    const arrows = event.target.closest(".text") ? {} : { ArrowDown: 1, ArrowUp: -1 };
    const move = { ...arrows, j: 1, k: -1 }[event.key];
    const next = neighbour({ n: 1, p: -1 }[event.key]);
    if (move) pane.move(move);
    else if (next) location.hash = link({ trace: next.id });
    else if (event.key === "Escape") pane.select({});
    else return;
    event.preventDefault();
  }
  return {
    title: row.id,
    element: html("div", { class: "reading" }, tools, html("div", { class: panes.length > 1 ? "panes two" : "panes" }, panes.map((pane) => pane.element))),
    onKey,
    onShown() {
      panes[0].reveal();
      rememberThresholds();
      // An arrow key in the menu opens a comparison, and the next one must reach the menu again.
      if (wasComparing) compare.focus();
    },
  };
}

function rememberThresholds() {
  const moved = Object.entries(choices.thresholds).map(([name, value]) => [name, value === run.thresholds[name] ? null : value]);
  remember(Object.fromEntries(moved));
}

function thresholdSliders(redraw) {
  const reset = html("button", { title: "The list and the overview always use the analysis's own thresholds" }, "Reset");
  const sliders = Object.entries({ support: "Support ≥", contradict: "Contradiction ≥" }).map(([name, label]) => {
    const input = html("input", { type: "range", min: 0.05, max: 1, step: 0.01, name });
    input.addEventListener("input", () => change({ [name]: input.valueAsNumber }));
    // Not at every move: browsers limit how often the address may change.
    input.addEventListener("change", rememberThresholds);
    return { name, label, input, output: html("output") };
  });
  function show() {
    for (const { name, input, output } of sliders) {
      input.value = choices.thresholds[name];
      output.value = choices.thresholds[name].toLocaleString("en", { minimumFractionDigits: 2 });
    }
    reset.disabled = sliders.every(({ name }) => choices.thresholds[name] === run.thresholds[name]);
  }
  function change(thresholds) {
    Object.assign(choices.thresholds, thresholds);
    show();
    redraw();
  }
  reset.addEventListener("click", () => (change(run.thresholds), rememberThresholds()));
  show();
  return [sliders.map(({ label, input, output }) => html("label", {}, label, input, output)), reset];
}
