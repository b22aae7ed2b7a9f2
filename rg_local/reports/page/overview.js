// The first view: how the groups differ, how far that can be trusted, and what made it.

const FIRST_TRACES = 5;
const FIRST_FINDINGS = 7;

function overviewView() {
  const section = (title, ...content) => html("section", {}, html("h2", {}, title), content);
  const bullets = (lines) => lines.length > 0 && html("ul", {}, lines.map((line) => html("li", {}, Array.isArray(line) ? line : withCode(line))));
  const flagged = Object.keys(FLAGS)
    .filter((flag) => run.files.some((file) => file.flagged[flag]))
    .map((flag) => [flagLink(flag), `: ${FLAGS[flag][1]}`]);
  const clean = "No trace failed, was cut off, was judged in windows or fell short of converging.";
  const figure = ({ name, caption, svg: data }) =>
    html("figure", { class: name }, html("img", { src: `data:image/svg+xml;base64,${data}`, alt: caption }), html("figcaption", {}, caption));
  const settings = Object.entries(run.settings).map(([title, values]) =>
    html("div", {}, html("h3", {}, title), html("dl", {}, Object.entries(values).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]))),
  );
  const [mainTable, ...otherTables] = run.tables;
  const curve = run.figures.find((one) => one.name === "stopping");
  const figures = run.figures.filter((one) => one !== curve);
  const element = html(
    "div",
    { class: "page" },
    html("h1", {}, run.name),
    html("p", { class: "muted" }, `${counted(run.total, "trace")} of ${counted(run.problems, "problem")}. Judge: ${run.judge}. Length: ${run.lengthUnit}.`),
    fileLinks(),
    html(
      "div",
      { class: "cards lead" },
      section(run.groups.length > 1 ? "How the groups differ" : "The traces", groupTable(), html("div", { class: "legend" }, BEHAVIOURS.map((label) => html("span", { class: "group" }, swatch(label), label))), bullets(run.differences)),
      html(
        "div",
        { class: "stack" },
        section(["The judge's check ", gradeChip(run.check)], html("p", {}, withCode(run.check.text))),
        section("How firm each finding is", firmnessList()),
      ),
    ),
    run.stopping.length > 0 && html("div", { class: "cards" }, section("Asking the model itself", bullets(run.stopping)), curve && html("section", {}, figure(curve))),
    html(
      "div",
      { class: "cards" },
      section("What goes with a right answer", bullets(run.findings)),
      section("What to distrust", bullets([...flagged, ...run.cautions]), flagged.length === 0 && html("p", { class: "muted" }, clean)),
    ),
    section(
      "Read a trace",
      traceTable(run.rows.slice(0, FIRST_TRACES)),
      run.rows.length > FIRST_TRACES && html("p", {}, html("a", { href: "#view=traces" }, `The list of ${whole(run.rows.length)} traces →`)),
    ),
    section(mainTable.title, statisticsTable(mainTable)),
    figures.length > 0 && html("div", { class: "figures" }, figures.map(figure)),
    section("All tables", otherTables.map((table) => html("details", {}, html("summary", {}, table.title), statisticsTable(table)))),
    section("Judge and settings", html("div", { class: "settings" }, settings)),
  );
  return { title: "Overview", element };
}

const withCode = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? html("code", {}, part) : part));

const gradeChip = ({ label, isGood }) => html("span", { class: `chip ${isGood == null ? "flag" : isGood ? "right" : "wrong"}` }, label);

function groupTable() {
  function line({ name, cells, shares }) {
    let start = 0;
    const stretches = BEHAVIOURS.map((label, at) => ({ label, start, end: (start += shares[at]) }));
    return html("tr", {}, html("td", {}, name), cells.map((text) => html("td", { class: "figure" }, text)), html("td", { class: "along" }, start > 0 && html("div", { class: "bar" }, ribbon(stretches, start, "ribbon"))));
  }
  const head = html("tr", {}, html("th", {}, "Group"), run.groupHeader.map((title) => html("th", { class: "figure" }, title)), html("th", {}, "Shares of the text"));
  return html("div", { class: "scroll groups-table", tabindex: 0 }, html("table", {}, html("thead", {}, head), html("tbody", {}, run.groups.map(line))));
}

function firmnessList() {
  const item = (one) => html("li", { title: one.note }, gradeChip(one), " ", one.text);
  const [first, rest] = [run.graded.slice(0, FIRST_FINDINGS), run.graded.slice(FIRST_FINDINGS)];
  return [
    html("ul", { class: "graded" }, first.map(item)),
    rest.length > 0 && html("details", {}, html("summary", {}, `${whole(rest.length)} more`), html("ul", { class: "graded" }, rest.map(item))),
    html("p", { class: "muted note" }, "Firm: significant after correction, also at other thresholds and with the run's other judges. Fragile: it comes and goes."),
  ];
}

// It leads to this file's list if that has such a trace, and else to the first that does.
function flagLink(flag) {
  const count = run.files.reduce((sum, file) => sum + (file.flagged[flag] ?? 0), 0);
  const other = !run.files[run.file].flagged[flag] && run.files.find((file) => file.flagged[flag]);
  return html("a", { href: (other ? fileAddress(other) : "") + link({ view: "traces", flag }) }, `${whole(count)} ${FLAGS[flag][0]}`);
}

function statisticsTable({ header, rows, labels, note }) {
  function cell(tag, text, at) {
    if (at < labels) return html(tag, {}, text);
    // An interval goes under its estimate, which keeps the columns narrow.
    const [, value, interval, rest] = text.match(/^(.*?)( \[.*\])(.*)$/) ?? [null, text];
    const starred = rest?.startsWith(" *");
    return html(tag, { class: "figure" }, starred ? html("b", {}, `${value} *`) : value, interval && html("small", {}, interval + rest.slice(starred ? 2 : 0)));
  }
  const line = (tag, cells) => html("tr", {}, cells.map((text, at) => cell(tag, text, at)));
  const table = html("table", {}, html("thead", {}, line("th", header)), html("tbody", {}, rows.map((cells) => line("td", cells))));
  return [html("div", { class: "scroll", tabindex: 0 }, table), html("p", { class: "muted note" }, note)];
}
