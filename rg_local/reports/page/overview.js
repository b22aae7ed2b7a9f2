// The first view: what was found, what to distrust, and what made it.

const FIRST_TRACES = 5;

function overviewView() {
  const section = (title, ...content) => html("section", {}, html("h2", {}, title), content);
  const bullets = (lines) => lines.length > 0 && html("ul", {}, lines.map((line) => html("li", {}, line)));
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
  const element = html(
    "div",
    { class: "page" },
    html("h1", {}, run.name),
    html("p", { class: "muted" }, `${counted(run.total, "trace")} of ${counted(run.problems, "problem")}. Judge: ${run.judge}. Length: ${run.lengthUnit}.`),
    fileLinks(),
    html(
      "div",
      { class: "cards" },
      section("What the data support", bullets(run.findings)),
      section("What to distrust", bullets([...flagged, ...run.cautions]), flagged.length === 0 && html("p", { class: "muted" }, clean)),
    ),
    section(
      "Read a trace",
      traceTable(run.rows.slice(0, FIRST_TRACES)),
      run.rows.length > FIRST_TRACES && html("p", {}, html("a", { href: "#view=traces" }, `The list of ${whole(run.rows.length)} traces →`)),
    ),
    section(mainTable.title, statisticsTable(mainTable)),
    run.figures.length > 0 && html("div", { class: "figures" }, run.figures.map(figure)),
    otherTables.map((table) => section(table.title, statisticsTable(table))),
    section("Judge and settings", html("div", { class: "settings" }, settings)),
  );
  return { title: "Overview", element };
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
