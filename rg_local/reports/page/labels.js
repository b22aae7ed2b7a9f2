// What things are called, and how their values read.

const whole = (value) => value.toLocaleString("en");
const ratio = (value) => value.toFixed(3);
const percent = (value) => `${Math.round(value * 100)}%`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// Each has a label, a form and a description. They come from Python's table.
const FORMS = { count: whole, decimal: ratio, percent };
const MEASURES = Object.fromEntries([
  ["tokens", { label: "Tokens", form: "count", description: `The length of the reasoning and the answer: ${run.lengthUnit}` }],
  ...run.measures.map((one) => [one.name, one]),
]);

const shown = (name, value) => (value == null ? "–" : FORMS[MEASURES[name].form](value));

const BEHAVIOURS = Object.keys(run.behaviours);
const BY_INITIAL = Object.fromEntries(BEHAVIOURS.map((label) => [label[0], label]));

const swatch = (label) => html("span", { class: `swatch is-${label}` });
const kindChip = (label) => html("span", { class: "kind", title: `Mostly, it ${run.behaviours[label]}` }, swatch(label), label);

const ROLES = {
  kept: "The judge says that the final answer rests on it.",
  abandoned: "The judge says that the final answer does not use its work.",
  check: "The judge says that it only tests a result that was already reached.",
};
const linkName = ({ isSigned }) => (isSigned ? "supports" : "is built on or corrected");
const CONTRADICTED = "The judge thinks that a later step disputes it.";

const FLAGS = {
  failed: ["failed", "no graph, because the judge failed."],
  pending: ["pending", "not judged yet."],
  skipped: ["empty", "no reasoning, and so no graph."],
  truncated: ["cut off", "ended before the model had finished, and counted as wrong if there is a gold answer."],
  looping: ["looping", "ended by repeating one passage, and counted as wrong if there is a gold answer."],
  windowed: ["windowed", "judged in parts, so far edges are less sure."],
  unconverged: ["unconverged", "the judge's samples still disagreed at the cap."],
  not_english: ["not English", "written in another language, so the measures that rest on English wording are left out."],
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

// Where room is short, a name loses the beginning that it shares with another, and not its end.
const MODELS = [...new Set(run.rows.map((row) => row.model))];
function shortOrigin({ model, condition }) {
  const words = model.split(/(?<=[-/_ ])/);
  const isShared = (count) => MODELS.some((other) => other !== model && other.startsWith(words.slice(0, count).join("")));
  let dropped = 0;
  while (words.slice(dropped).join("").length > 16 && dropped + 1 < words.length && isShared(dropped + 1)) dropped++;
  return origin({ model: (dropped ? "…" : "") + words.slice(dropped).join(""), condition });
}
