// The list of traces: search, filters and sorting.

const ROWS_AT_ONCE = 100;

function listView(at) {
  const results = html("div");
  let limit = ROWS_AT_ONCE;
  let latest = 0;

  function change(values) {
    remember(values);
    limit = ROWS_AT_ONCE;
    return refresh();
  }

  async function refresh() {
    const turn = ++latest;
    const now = address();
    const isStale = () => turn !== latest || (!results.isConnected && results.hasChildNodes());
    const rows = await findRows(now, isStale, (done) => fill(results, html("p", { class: "muted" }, `Searching… ${percent(done)}`)));
    if (isStale()) return;
    Object.assign(choices, { listed: rows, listAddress: location.hash });
    const more = async () => {
      const first = limit;
      limit += 5 * ROWS_AT_ONCE;
      await refresh();
      results.querySelectorAll("tbody a")[first].focus();
    };
    fill(
      results,
      html("p", { class: "muted", role: "status" }, `${whole(rows.length)} of ${counted(run.rows.length, "trace")}`),
      rows.length > 0 && traceTable(rows.slice(0, limit), (name) => sortButton(name, now)),
      rows.length > limit && html("button", { onclick: more }, "Show more"),
    );
  }

  function sortButton(name, now) {
    const order = now.sort === name ? (now.order ?? "descending") : null;
    const onclick = async () => {
      await change({ sort: name, order: order === "descending" ? "ascending" : null });
      results.querySelector("[aria-sort] button").focus();
    };
    return html("th", { class: "figure", "aria-sort": order, title: MEASURES[name][2] }, html("button", { onclick }, MEASURES[name][0]));
  }

  function filter(name, label, values, text = (value) => value) {
    const options = [...new Set([...values, at[name]])].filter(Boolean).map((value) => [value, text(value)]);
    const needed = options.length > (name === "flag" ? 0 : 1) || at[name];
    return Boolean(needed) && menu(label, [["", label], ...options], at[name] ?? "", (value) => change({ [name]: value }));
  }

  const all = (read) => run.rows.flatMap(read);
  const controls = html(
    "div",
    { class: "tools" },
    html("input", { type: "search", value: at.q, placeholder: "Search ids and questions", "aria-label": "Search", oninput: (event) => change({ q: event.target.value }) }),
    run.hasText && html("label", {}, html("input", { type: "checkbox", checked: Boolean(at.text), onchange: (event) => change({ text: event.target.checked ? 1 : null }) }), "and the whole text"),
    filter("model", "All models", all((row) => row.model)),
    filter("condition", "All conditions", all((row) => row.condition)),
    filter("outcome", "Right and wrong", all(outcome)),
    filter("flag", "With or without warnings", all((row) => row.flags), (flag) => FLAGS[flag]?.[0] ?? flag),
  );

  // Coming back from a trace, the reader is put where that trace is.
  async function onShown() {
    const place = choices.listAddress === location.hash ? choices.listed.indexOf(choices.lastRead) : -1;
    limit += Math.max(place, 0);
    await refresh();
    results.querySelectorAll("tbody a")[place]?.focus();
  }
  return { title: "Traces", element: html("div", { class: "page wide" }, fileLinks(), controls, results), onShown };
}

async function findRows({ q = "", text, model, condition, outcome: wanted, flag, sort, order }, isStale, onProgress) {
  const words = q.toLowerCase().split(/\s+/).filter(Boolean);
  const fitting = run.rows.filter(
    (row) =>
      (!model || row.model === model) &&
      (!condition || row.condition === condition) &&
      (!wanted || outcome(row) === wanted) &&
      (!flag || row.flags.includes(flag)),
  );
  const found = [];
  for (const [at, row] of fitting.entries()) {
    let searched = `${row.id}\n${row.problem}\n${row.question}\n`.toLowerCase();
    if (text && words.length) {
      if (isStale()) break;
      if (at % 50 === 49 && row.text === undefined) onProgress(at / fitting.length);
      searched += await wholeText(row);
    }
    if (words.every((word) => searched.includes(word))) found.push(row);
  }
  const sign = order === "ascending" ? 1 : -1;
  // What is undefined comes last in either order.
  if (Object.hasOwn(MEASURES, sort)) found.sort((a, b) => (a.values[sort] == null) - (b.values[sort] == null) || sign * (a.values[sort] - b.values[sort]));
  return found;
}

function traceTable(rows, heading = (name) => html("th", { class: "figure", title: MEASURES[name][2] }, MEASURES[name][0])) {
  const names = Object.keys(MEASURES);
  const line = (row) =>
    html(
      "tr",
      {},
      html("td", { class: "trace" }, html("a", { href: link({ trace: row.id }), title: row.id }, shortId(row)), html("div", { class: "muted" }, row.question.slice(0, 200))),
      html("td", { class: "origin" }, html("div", { title: row.model }, row.model), html("div", { class: "muted" }, row.condition)),
      html("td", {}, html("div", { class: "chips" }, outcomeChip(row), flagChips(row))),
      names.map((name) => html("td", { class: "figure" }, shown(name, row.values[name]))),
    );
  const head = html("tr", {}, ["Trace", "Model", "Result"].map((title) => html("th", {}, title)), names.map((name) => heading(name)));
  return html("div", { class: "scroll" }, html("table", { class: "traces" }, html("thead", {}, head), html("tbody", {}, rows.map(line))));
}

const fileAddress = (file) => `./${encodeURIComponent(file.name)}`;

function fileLinks() {
  if (run.files.length === 1) return false;
  // The filters, or the trace that was asked for, go along to the other file.
  const keepFilters = (event) => (event.target.hash = location.hash || "#view=traces");
  const links = run.files.map((file, at) => [
    " ",
    at === run.file ? html("b", {}, String(at + 1)) : html("a", { href: fileAddress(file), onclick: keepFilters }, String(at + 1)),
  ]);
  const about = `This file lists ${whole(run.rows.length)} of the run's ${whole(run.total)} traces, and the overview covers all. Files:`;
  return html("p", { class: "notice" }, about, links);
}
