// What things are called, and how their values read.

const whole = (value) => value.toLocaleString("en");
const ratio = (value) => value.toFixed(3);
const percent = (value) => `${Math.round(value * 100)}%`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// Each has a label, a way to show its value, and a description. They come from Python's table.
const FORMS = { count: whole, decimal: ratio, percent };
const MEASURES = Object.fromEntries([
  ["tokens", [run.countsWords ? "Words" : "Tokens", whole, "The length of the reasoning and the answer"]],
  ...run.measures.map(([name, label, form, description]) => [name, [label, FORMS[form], description]]),
]);

const shown = (name, value) => (value == null ? "–" : MEASURES[name][1](value));

const FLAGS = {
  failed: ["failed", "no graph, because the judge failed."],
  pending: ["pending", "not judged yet."],
  skipped: ["empty", "no reasoning, and so no graph."],
  truncated: ["cut off", "ended before the model had finished, and counted as wrong if there is a gold answer."],
  looping: ["looping", "ended by repeating one passage, and counted as wrong if there is a gold answer."],
  windowed: ["windowed", "judged in parts, so far edges are less sure."],
  unconverged: ["unconverged", "the judge's samples still disagreed at the cap."],
};

const outcome = (row) => (row.correct == null ? "ungraded" : row.correct ? "right" : "wrong");
const OUTCOME_MARKS = { right: "✓ right", wrong: "✗ wrong", ungraded: "ungraded" };

const outcomeChip = (row) => html("span", { class: `chip ${outcome(row)}` }, OUTCOME_MARKS[outcome(row)]);
const flagChips = (row) => row.flags.map((flag) => html("span", { class: "chip flag", title: FLAGS[flag][1] }, FLAGS[flag][0]));
// A study's ids begin with the model and the condition, which are shown beside them anyway.
function shortId({ id, model, condition }) {
  const prefix = [`${model}/${condition}/`, `${model}/`].find((one) => id.startsWith(one));
  return id.slice(prefix?.length) || id;
}

const origin = (row) => [row.model, row.condition].filter(Boolean).join(", ");
