// The list of traces, with its search, its filters and its sorting.

const ROWS_AT_ONCE = 100;
const LISTED = ["tokens", "steps", "after_answer_share", "verify_share", "repeated_share", "exploration_density"];

function listView(at) {
  const [results, active] = [html("div"), html("span", { class: "group" })];
  let limit = ROWS_AT_ONCE;
  let latest = 0;

  function change(values) {
    remember(values);
    limit = ROWS_AT_ONCE;
    return refresh();
  }

  async function refresh(wantedRow) {
    const turn = ++latest;
    const now = address();
    const isStale = () => turn !== latest || !results.isConnected;
    setLists(location.hash.slice(1));
    showFilters(filtersOf(now.where));
    sorter.value = now.sort ?? "";
    const rows = await findRows(now, isStale, (done) => fill(results, html("p", { class: "muted" }, `Searching… ${percent(done)}`)));
    if (isStale()) return;
    limit = Math.max(limit, rows.indexOf(wantedRow) + ROWS_AT_ONCE / 2);
    const more = async () => {
      const first = limit;
      limit += 5 * ROWS_AT_ONCE;
      await refresh();
      results.querySelectorAll("tbody a")[first].focus();
    };
    fill(
      results,
      html("div", { class: "tools count" }, html("span", { class: "muted gap", role: "status" }, `${whole(rows.length)} of ${counted(run.rows.length, "trace")}`), barLegend({}, false)),
      rows.length > 0 && traceTable(rows.slice(0, limit), now, (name) => sortButton(name, now)),
      rows.length > limit && button("Show more", more),
    );
    results.querySelectorAll("tbody a")[rows.indexOf(wantedRow)]?.focus();
  }

  const sortButton = (name, now) =>
    sortHeading(COLUMNS.get(name).label, now.sort === name && now, (order) => change({ sort: name, order }), results, COLUMNS.get(name).description);

  const setFilters = (filters) => change({ where: filters.map((one) => one.join("\t")).join("\n") });
  function showFilters(filters) {
    const chip = (filter) => {
      const { label, isPercent } = COLUMNS.get(filter[0]);
      const remove = () => (setFilters(filters.filter((one) => one !== filter)), typed.focus());
      return button(`${label} ${filter[1]} ${isPercent ? `${typedNumber(filter[2])}%` : filter[2]} ✕`, remove, { class: "chip", title: "Remove this filter" });
    };
    fill(active, filters.map(chip));
  }

  function filter(name, label, values, text = (value) => value) {
    const options = [...new Set([...values, at[name]])].filter(Boolean).map((value) => [value, text(value)]);
    const needed = options.length > (name === "flag" ? 0 : 1) || at[name];
    return Boolean(needed) && menu(label, [["", label], ...options], at[name] ?? "", (value) => change({ [name]: value }));
  }

  const all = (read) => run.rows.flatMap(read);
  const columns = [...COLUMNS].map(([name, { label, isPercent }]) => [name, isPercent ? `${label} (%)` : label]);
  const sorter = menu("Sort by", [["", "Sort by…"], ...columns], at.sort, (sort) => change({ sort, order: null }));
  const [column, sign] = [menu("Filter by", columns, null, () => {}), menu("Comparison", Object.keys(SIGNS).map((one) => [one, one]), null, () => {})];
  const typed = html("input", { type: "text", size: 8, "aria-label": "Value", placeholder: "value", onkeydown: (event) => event.key === "Enter" && addFilter() });
  function addFilter() {
    const value = typed.value.trim();
    const needsNumber = Object.hasOwn(MEASURES, column.value) || !"=≠".includes(sign.value);
    typed.setCustomValidity(!value ? "Give a value." : needsNumber && typedNumber(value) == null ? "Give a number, such as 0.5." : "");
    if (!typed.reportValidity()) return;
    setFilters([...filtersOf(address().where), [column.value, sign.value, value]]);
    typed.value = "";
  }
  const placeholder = run.hasText ? "Search for a phrase or an id" : "Search for an id";
  const controls = [
    html(
      "div",
      { class: "tools" },
      html("input", { type: "search", value: at.q, placeholder, "aria-label": "Search", oninput: (event) => change({ q: event.target.value }) }),
      filter("model", "All models", all((row) => row.model)),
      filter("condition", "All conditions", all((row) => row.condition)),
      filter("outcome", "Right and wrong", all(outcome)),
      filter("flag", "With or without warnings", all((row) => row.flags), (flag) => FLAGS[flag]?.[0] ?? flag),
    ),
    html("div", { class: "tools" }, sorter, html("span", { class: "group" }, column, sign, typed, button("Add filter", addFilter)), active),
  ];
  // Coming back from a trace, the reader is put where that trace is.
  const lastRead = session.list === location.hash.slice(1) ? session.lastRead : null;
  return { title: "Traces", element: html("div", { class: "page wide" }, fileLinks(), controls, results), onShown: () => refresh(lastRead) };
}

// `sorted` is the address, if the list is sorted by this column. `onSort` draws `results` anew.
function sortHeading(label, sorted, onSort, results, title) {
  const order = sorted ? (sorted.order ?? "descending") : null;
  async function onclick() {
    await onSort(order === "descending" ? "ascending" : null);
    results.querySelector("[aria-sort] button")?.focus();
  }
  return html("th", { class: "figure", "aria-sort": order, title }, button(label, onclick));
}

function traceTable(rows, now = {}, heading = (name) => html("th", { class: "figure", title: COLUMNS.get(name).description }, COLUMNS.get(name).label)) {
  // What the reader sorts or filters by is shown too.
  const names = [...new Set([...LISTED, ...filtersOf(now.where).map(([name]) => name), now.sort])].filter((name) => COLUMNS.has(name));
  const [phrases, list] = [phrasesOf(now.q), Object.keys(now).length > 1 ? link(now).slice(1) : null];
  function line(row) {
    const found = phrases.flatMap((phrase) => textsFor(row, phrase).map((text) => snippet(text, phrase.pattern))).find(Boolean);
    const edited = isEdited(row) && html("span", { class: "chip edited", title: "This row shows the run's numbers, without your edits" }, "edited");
    return html(
      "tr",
      {},
      html("td", { class: "trace" }, html("a", { href: link({ trace: row.id, list }), title: row.id }, shortId(row)), html("div", { class: found ? "snippet" : "muted" }, found ?? typeset(row.question))),
      html("td", { class: "origin" }, row.model, html("div", { class: "muted" }, row.condition)),
      html("td", {}, html("div", { class: "chips" }, outcomeChip(row), flagChips(row), edited)),
      html("td", { class: "along" }, smallBar(row)),
      names.map((name) => html("td", { class: "figure" }, COLUMNS.get(name).text(row))),
    );
  }
  const head = html("tr", {}, ["Trace", "Model", "Result", "Behaviours"].map((title) => html("th", {}, title)), names.map((name) => heading(name)));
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
