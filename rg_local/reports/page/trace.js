// The view of one trace, or of two side by side. The address and the reader's edits decide every number in it.

// The address has the second trace's place under `step2`, `edge2` and `at2`.
const SIDES = ["", "2"];

function notFound(what) {
  const where = run.files.length > 1 ? "this file of the report" : "this report";
  return { title: "Not found", element: html("div", { class: "page" }, html("p", {}, `That ${what} is not in ${where}.`), fileLinks()) };
}

async function traceView(at) {
  const rows = [at.trace, at.versus].filter((id) => id != null).map((id) => rowsById.get(id));
  if (rows.includes(undefined)) return notFound("trace");
  const [row] = rows;
  session.lastRead = row;
  const inRange = (name) => (at[name] >= 0.05 && at[name] <= 1 ? Number(at[name]) : run.thresholds[name]);
  // An edited trace has thresholds of its own, which a trace beside it takes too.
  const edited = rows.find(isEdited);
  const thresholds = edited ? editsOf(edited).thresholds : { support: inRange("support"), contradict: inRange("contradict") };
  const wasComparing = document.activeElement.matches(".reading > .tools select");
  const traces = await Promise.all(rows.map(unpack));
  const phrases = phrasesOf(parsed(at.list).q);
  const rewrite = () => (panes.forEach((pane) => pane.write()), sliders.show(), showLabelsButton());
  const longest = Math.max(...traces.map((trace) => trace.length));
  const panes = traces.map((trace, side) =>
    tracePane(trace, {
      thresholds,
      phrases,
      scale: trace.length / longest,
      selection: selectionIn(at, SIDES[side]),
      onSelect: (chosen) => rememberSelection(chosen, SIDES[side]),
      onEdit: rewrite,
      onRead: showTexts,
    }),
  );
  const both = html("div", { class: panes.length > 1 ? "panes two" : "panes", "data-show": at.show ?? "graph" }, panes.map((pane) => pane.element));

  // The thresholds, the list's filters and the problem go along from one trace to the next.
  function onward(values) {
    const { support, contradict, list, within, among } = address();
    return link({ ...values, support, contradict, list, within, among });
  }
  let order = [];
  const neighbour = (by) => order[order.indexOf(row) + by];
  const turns = html("span", { class: "group turns" });
  function showTurns() {
    const turn = (by, label) => (neighbour(by) ? html("a", { href: onward({ trace: neighbour(by).id }) }, label) : html("span", { class: "muted" }, label));
    fill(turns, turn(-1, "← Previous"), turn(1, "Next →"));
  }

  const others = rowsByProblem.get(row.problem).filter((other) => other !== row);
  function compareWith(versus) {
    const next = onward({ trace: row.id, versus, show: address().show, step: address().step });
    // Each arrow key in the menu is a choice, and those must not fill the history.
    if (at.versus) location.replace(next);
    else location.hash = next;
  }
  const options = others.map((one) => [one.id, `${OUTCOME_MARKS[outcome(one)]}: ${origin(one) === origin(row) ? shortId(one) : `${shortOrigin(one)} (${shortId(one)})`}`]);
  const compare = menu("Compare with another trace of this problem", [["", at.versus ? "Stop comparing" : "Compare with…"], ...options], at.versus ?? "", compareWith);
  const show = (value) => ((both.dataset.show = value), remember({ show: value }), panes.forEach((pane) => pane.reveal()));
  const shown = switcher([["graph", "Graphs"], ["text", "Texts"]], both.dataset.show, show);
  function showTexts() {
    if (panes.length > 1 && both.dataset.show !== "text") shown.lastChild.click();
  }
  const focusText = (pane) => (showTexts(), pane.text.focus({ preventScroll: true }));
  const sliders = thresholdSliders(panes, showTurns);
  const preference = (name, label) => checkbox(label, preferences[name], (value) => (prefer({ [name]: value }), rewrite()));
  const hits = hitControls(panes[0]);
  const tools = html(
    "div",
    { class: "tools" },
    button("Go to the text", () => focusText(panes[0]), { class: "skip" }),
    turns,
    others.length > 0 && [html("a", { href: link({ problem: row.problem, among: at.among }) }, `All ${others.length + 1} samples`), compare],
    panes.length > 1 && shown,
    hits?.element,
    html("span", { class: "gap" }),
    sliders.elements,
    run.hasText && [preference("tinted", "Tint"), preference("asSource", "Source")],
    row.editKey && checkbox("Edit", session.isEditing, (value) => ((session.isEditing = value), rewrite())),
  );

  let lastUsed = panes[0];
  for (const pane of panes) pane.element.addEventListener("focusin", () => (lastUsed = pane));

  function onKey(event) {
    // In the text, the arrows and the page keys scroll, as they do anywhere else.
    const isInText = event.target.closest(".text");
    const move = { ...(!isInText && { ArrowDown: 1, ArrowUp: -1 }), j: 1, k: -1 }[event.key];
    const pages = !isInText && lastUsed.text.clientHeight > 0 && { PageDown: 1, PageUp: -1 }[event.key];
    const next = neighbour({ n: 1, p: -1 }[event.key]);
    if (move) lastUsed.move(move);
    else if (pages) lastUsed.text.scrollBy(0, 0.85 * pages * lastUsed.text.clientHeight);
    else if (next) location.hash = onward({ trace: next.id });
    else if (event.key === "t") focusText(lastUsed);
    else if (event.key === "Escape") lastUsed.select({});
    else return;
    event.preventDefault();
  }

  async function onShown() {
    panes.forEach((pane, side) => {
      const offset = Number(at[`at${SIDES[side]}`]);
      if (offset >= 0) pane.goTo(offset);
      else pane.reveal();
    });
    const opensAtHit = hits && panes.length === 1 && !at.step && !at.edge;
    if (opensAtHit) hits.next();
    // The reader came to read this place, so the arrows scroll from it.
    if (opensAtHit || at.at) focusText(panes[0]);
    // An arrow key in the menu opens a comparison, and the next one must reach the menu again.
    if (wasComparing) compare.focus();
    // After a reload, a search takes a while, and the trace need not wait for it.
    const listed = at.within ? samplesOf(row.problem) : at.list ? await findRows(parsed(at.list), () => !both.isConnected) : [];
    order = listed.includes(row) ? listed : run.rows;
    showTurns();
  }
  showTurns();
  return { title: row.id, element: html("div", { class: "reading" }, tools, both), onKey, onShown, onStored: rewrite, onTravel: (way) => lastUsed.onTravel(way) };
}

// The address counts steps from 1, as the page does.
function selectionIn(at, suffix) {
  const [source, target] = (at[`edge${suffix}`] ?? "").split("-").map((number) => number - 1);
  return target ? { edge: { source, target } } : { step: at[`step${suffix}`] - 1 };
}

function rememberSelection({ step, edge, offset }, suffix) {
  remember({ [`step${suffix}`]: step == null ? null : step + 1, [`edge${suffix}`]: edge && `${edge.source + 1}-${edge.target + 1}`, [`at${suffix}`]: offset });
}

function hitControls(pane) {
  const all = () => pane.text.querySelectorAll("mark.hit");
  let place = -1;
  function next() {
    place = (place + 1) % all().length;
    pane.showHit(all()[place]);
    fill(element, `Hit ${place + 1} of ${all().length} ↓`);
  }
  const element = button(counted(all().length, "hit"), next, { title: "Go to the next hit of the search" });
  return all().length ? { element, next } : null;
}

// They show the first trace's thresholds, and move those of both.
function thresholdSliders(panes, onSettled) {
  const title = "The list and the overview always use the analysis's own thresholds";
  const reset = button("Reset", () => (change(run.thresholds), settle()), { title });
  const sliders = Object.entries({ support: "Support ≥", contradict: "Contradiction ≥" }).map(([name, label]) => {
    // The address is not written at every move, since browsers limit how often it may change.
    const input = html("input", { type: "range", min: 0.05, max: 1, step: 0.01, name, oninput: () => change({ [name]: input.valueAsNumber }), onchange: settle });
    return { name, label, input, output: html("output") };
  });
  function show() {
    for (const { name, input, output } of sliders) {
      input.value = panes[0].thresholds()[name];
      output.value = panes[0].thresholds()[name].toLocaleString("en", { minimumFractionDigits: 2 });
    }
    // Not `disabled`, which would drop the keyboard's focus.
    reset.setAttribute("aria-disabled", panes.every((pane) => sameThresholds(pane.thresholds(), run.thresholds)));
  }
  function change(values) {
    for (const pane of panes) pane.redraw(values);
    show();
  }
  function settle() {
    const thresholds = panes[0].thresholds();
    remember(Object.fromEntries(sliders.map(({ name }) => [name, thresholds[name] === run.thresholds[name] ? null : thresholds[name]])));
    for (const pane of panes) pane.keepThresholds();
    onSettled();
  }
  show();
  return { show, elements: [sliders.map(({ label, input, output }) => html("label", {}, label, input, output)), reset] };
}
