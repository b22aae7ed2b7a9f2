// The list of problems, with its search, its filter and its sorting.

// An id that rg-local made is a hash, which says nothing to a reader.
const isHash = (id) => /^[0-9a-f]{12,}(#\w+)?$/.test(id);

const PROBLEMS = new Map(
  [...rowsByProblem].map(([id, rows], at) => {
    const outcomes = Map.groupBy(rows, outcome);
    const counts = Object.fromEntries(Object.keys(OUTCOME_MARKS).map((name) => [name, outcomes.get(name)?.length ?? 0]));
    const tokens = Math.round(rows.reduce((sum, row) => sum + row.values.tokens, 0) / rows.length);
    return [id, { id, rows, name: isHash(id) ? `no. ${at + 1}` : id, ...counts, tokens }];
  }),
);
const PROBLEM_COLUMNS = { right: "Right", wrong: "Wrong", ungraded: "Ungraded", tokens: "Mean tokens" };
const PROBLEM_FILTERS = {
  both: ["Both right and wrong", ({ right, wrong }) => right && wrong],
  right: ["All right", ({ right, wrong }) => right && !wrong],
  wrong: ["All wrong", ({ right, wrong }) => wrong && !right],
};

// The order of a problem's page, which Next follows too: the right ones first, and the shortest first.
function samplesOf(problem) {
  const rank = (row) => Object.keys(OUTCOME_MARKS).indexOf(outcome(row));
  return rowsByProblem.get(problem).toSorted((a, b) => rank(a) - rank(b) || a.values.tokens - b.values.tokens);
}

async function findProblems({ q, outcomes, sort, order }) {
  const phrases = phrasesOf(q);
  const passes = Object.hasOwn(PROBLEM_FILTERS, outcomes) ? PROBLEM_FILTERS[outcomes][1] : () => true;
  const found = [];
  for (const problem of [...PROBLEMS.values()].filter(passes)) {
    if (phrases.length && !problem.texts) {
      const { asked } = await unpack(problem.rows[0]);
      problem.texts = [problem.name, problem.id, ...problem.rows.map((row) => row.id), searched(asked), plain(asked)];
    }
    if (phrases.every((phrase) => isIn(problem.texts, phrase))) found.push(problem);
  }
  const sign = order === "ascending" ? 1 : -1;
  return Object.hasOwn(PROBLEM_COLUMNS, sort) ? found.sort((a, b) => sign * (a[sort] - b[sort])) : found;
}

function problemsView(at) {
  const results = html("div");
  let latest = 0;
  const change = (values) => (remember({ rows: null, ...values }), refresh());

  async function refresh() {
    const turn = ++latest;
    const { rows: limit = 5 * ROWS_AT_ONCE, ...now } = address();
    const among = link(now).slice(1);
    setLists(undefined, among);
    const found = await findProblems(now);
    if (turn !== latest) return;
    const heading = ([name, label]) => sortHeading(label, now.sort === name && now, (order) => change({ sort: name, order }), results);
    const head = html("tr", {}, html("th", {}, "Problem"), html("th", {}, "Question"), Object.entries(PROBLEM_COLUMNS).map(heading));
    const line = (problem) =>
      html(
        "tr",
        {},
        html("td", { class: "name", title: problem.id }, problem.name),
        html("td", { class: "trace" }, html("a", { href: link({ problem: problem.id, among }) }, problem.rows[0].question.length ? typeset(problem.rows[0].question) : "Open")),
        Object.keys(PROBLEM_COLUMNS).map((name) => html("td", { class: "figure" }, whole(problem[name]))),
      );
    fill(
      results,
      html("p", { class: "muted", role: "status" }, `${whole(found.length)} of ${counted(PROBLEMS.size, "problem")}`),
      html("table", { class: "traces problems" }, html("thead", {}, head), html("tbody", {}, found.slice(0, limit).map(line))),
      found.length > limit && button("Show more", () => change({ rows: 2 * limit })),
    );
  }

  const filters = Object.entries(PROBLEM_FILTERS).map(([name, [label]]) => [name, label]);
  const placeholder = run.hasText ? "Search questions and ids" : "Search for an id";
  const controls = html(
    "div",
    { class: "tools" },
    html("input", { type: "search", value: at.q, placeholder, "aria-label": "Search", oninput: (event) => change({ q: event.target.value }) }),
    menu("Outcomes", [["", "All problems"], ...filters], at.outcomes ?? "", (outcomes) => change({ outcomes })),
  );
  return { title: "Problems", element: html("div", { class: "page" }, fileLinks(), controls, results), onShown: refresh };
}
