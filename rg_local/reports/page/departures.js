// Where a problem's wrong samples leave the right ones, as reports/lineup.py found it.
// `page` has the problem's `traces` in the order of the run, a `name` for each, and `open` for a link to them.

const FIRST_DEPARTURES = 3;
const BASES = ["rollouts", "lost_probe", "settled_probe", "result", "abandoned", null];

function departureSection(lineup, page) {
  const has = (name) => page.traces.some((trace) => outcome(trace.row) === name);
  const section = (...content) => html("section", { class: "departures" }, html("h2", {}, "Where did the wrong samples leave the right ones?"), content);
  if (!has("wrong")) return null;
  if (!lineup?.departures.some(([first]) => first.basis || first.right)) {
    const reason = has("right") ? "No wrong sample has any reasoning." : "No sample is right, so there is none to compare with. `rg-local probe --rollouts` asks the model itself.";
    return section(html("p", { class: "muted" }, withCode(reason)));
  }
  // Samples that depart at one result are shown once, and the clearest evidence comes first.
  const kind = ([first], at) => (first.basis === "result" && first.result ? first.result : (first.basis ? at : whyNone(page.traces[first.wrong.sample])));
  const rank = ([[first]]) => BASES.indexOf(first.basis);
  const groups = [...Map.groupBy(lineup.departures, kind).values()].sort((a, b) => rank(a) - rank(b) || b.length - a.length);
  const cards = groups.map((group) => departureCard(group, lineup.departures.length, page));
  const rest = cards.slice(FIRST_DEPARTURES);
  return section(
    cards.slice(0, FIRST_DEPARTURES),
    rest.length > 0 && html("details", {}, html("summary", {}, `${whole(rest.length)} more`), rest),
    lineup.results.length > 0 && resultTable(lineup, page),
  );
}

function whyNone({ row }) {
  if (row.flags.includes("truncated")) return "cut off before an answer.";
  return PROBLEMS.get(row.problem).right ? "no result was found that leads to the answer and that only wrong samples have." : "the probes show no place, and there is no right sample to compare with.";
}

function claim({ basis, between, result, wrong }, trace) {
  const [from, to] = between?.map(percent) ?? [];
  if (basis === "rollouts") return `by its rollouts, step ${trace.rollouts.turn.step + 1} lost the answer. The share that ends right falls from about ${percent(trace.rollouts.turn.before)} to ${percent(trace.rollouts.turn.after)}.`;
  if (basis === "lost_probe") return `by its probes, it held the right answer at ${from} of the reasoning, and never again from ${to} on.`;
  if (basis === "abandoned") return `it had the right answer ${from} of the way in, and ${from === to ? "ended with another" : `turned to another at ${to}`}.`;
  if (basis === "settled_probe" && !between[1]) return "by its probes, it had its wrong answer before any thinking.";
  if (basis === "settled_probe") return `by its probes, it settled on its wrong answer between ${from} and ${to} of the reasoning.`;
  if (basis === "result") return ["the answer rests on ", result ? html("b", {}, result) : "a result", ", which no right sample has."];
  return whyNone(trace);
}

function departureCard(group, total, page) {
  const [[first, second]] = group;
  const trace = page.traces[first.wrong.sample];
  const sideBySide = ({ right, wrong }, label, attributes = {}) => html("a", { href: page.open(right ?? wrong, right && wrong), ...attributes }, label);
  function quote(side, name) {
    const own = page.traces[side.sample];
    const who = `${OUTCOME_MARKS[name]}: ${page.name(own.row)}, ${percent(side.offset / own.length)} in`;
    return html("blockquote", { class: name, dir: "auto" }, html("div", { class: "source" }, who), typeset(side.quote));
  }
  const subject = group.length > 1 ? `${group.length} of ${total} wrong samples` : page.name(trace.row);
  const others = (group.length > 1 ? group : []).map(([one]) => [" ", sideBySide(one, page.name(page.traces[one.wrong.sample].row))]);
  const label = !first.basis ? "Read where the answers come" : first.right ? "Read both from here" : "Read from here";
  return html(
    "div",
    { class: "departure", "data-basis": first.basis },
    html("p", {}, html("b", {}, `${subject}: `), claim(first, trace), " ", sideBySide(first, `${label} →`, { class: "open" })),
    first.basis && html("div", { class: "quotes" }, first.right && quote(first.right, "right"), quote(first.wrong, "wrong")),
    second && html("p", { class: "muted" }, "In the text, ", claim(second, trace), " ", sideBySide(second, "Read from there →")),
    others.length > 0 && html("p", { class: "muted others" }, "Open:", others),
  );
}

// A row for each sample, and a column for each result, in the order in which they tend to come.
function resultTable({ results }, page) {
  const kindOf = ({ offsets }) => {
    const outcomes = new Set(Object.keys(offsets).map((at) => outcome(page.traces[at].row)));
    return outcomes.size > 1 ? "shared" : [...outcomes][0];
  };
  const heading = (result, at) => html("th", { class: kindOf(result) }, result.written ?? `#${at + 1}`);
  function line(row) {
    const sample = page.traces.findIndex((trace) => trace.row === row);
    const cell = (result) => {
      const offset = result.offsets[sample];
      const title = `${page.name(row)} has ${result.written ?? "this result"}`;
      return html("td", { class: kindOf(result) }, offset != null && html("a", { href: page.open({ sample, offset }), title, "aria-label": title, tabindex: -1 }, "●"));
    };
    return html("tr", {}, html("td", {}, outcomeChip(row), " ", page.name(row)), results.map(cell));
  }
  const graded = samplesOf(page.traces[0].row.problem).filter((row) => row.correct != null);
  return [
    html("div", { class: "scroll" }, html("table", { class: "lineup" }, html("thead", {}, html("tr", {}, html("th", {}, "Intermediate results"), results.map(heading))), html("tbody", {}, graded.map(line)))),
    html("p", { class: "muted note" }, "Green results are in right samples only, and orange ones in wrong samples only. These are matches of numbers: a mistake in words or in algebra can lie earlier."),
  ];
}
