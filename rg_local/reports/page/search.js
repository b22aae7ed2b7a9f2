// Finds the rows that a list's address asks for: by phrase, by any column, and in any order.

// Reads the texts that a search needs, once. A row keeps its source only if a phrase may be LaTeX.
async function readTexts(row, phrases) {
  const trace = await unpack(row);
  const calls = trace.toolCalls.flatMap((call) => [[call.arguments], [call.result ?? ""]]);
  const parts = [trace.asked, ...trace.units, trace.answer, trace.gold, ...(trace.steps ?? []).map((step) => step.pieces), ...calls];
  // The separator keeps a phrase within one paragraph, where the trace's view can mark it.
  row.text ??= parts.map(searched).join(" ¶ ");
  if (phrases.some((phrase) => phrase.mayBeSource)) row.source = parts.map(plain).join(" ¶ ");
}

const textsFor = (row, { mayBeSource }) => (mayBeSource ? [row.text, row.source] : [row.text]);
const isIn = (texts, { pattern }) => texts.some((text) => text?.search(pattern) >= 0);

// Every column that the list can show, filter and sort by.
const COLUMNS = new Map([
  ...Object.entries(MEASURES).map(([name, { label, description, form }]) => [
    name,
    { label, description, isPercent: form === "percent", value: (row) => row.values[name], text: (row) => shown(name, row.values[name]) },
  ]),
  ...[...new Set(run.rows.flatMap((row) => Object.keys(row.metadata)))].map((name) => {
    const value = (row) => (Object.hasOwn(row.metadata, name) ? row.metadata[name] : null);
    return [`metadata.${name}`, { label: name, description: "A column of the input", value, text: (row) => String(value(row) ?? "–") }];
  }),
]);

// A CSV file's numbers are text.
const asNumber = (value) => (String(value ?? "").trim() === "" || !Number.isFinite(Number(value)) ? null : Number(value));

const typedNumber = (text) => asNumber(text.replace(/%$/, "").replace(/(?<=\d),(?=\d{3}\b)/g, ""));

const SIGNS = { ">": (order) => order > 0, "≥": (order) => order >= 0, "<": (order) => order < 0, "≤": (order) => order <= 0, "=": (order) => order === 0, "≠": (order) => order !== 0 };

// The address has them as `where`: a line each, of a column, a sign and a value between tabs.
const filtersOf = (where = "") => where.split("\n").map((line) => line.split("\t")).filter(([name, sign, value]) => COLUMNS.has(name) && Object.hasOwn(SIGNS, sign) && value);

function passes(row, [name, sign, typed]) {
  const { value: valueOf, text, isPercent } = COLUMNS.get(name);
  const [value, wanted] = [valueOf(row), typedNumber(typed)];
  if (asNumber(value) != null && wanted != null) {
    // What the list shows as 9% equals 9, and is at least 9.
    const isShown = typedNumber(text(row)) === wanted;
    return SIGNS[sign](isShown ? 0 : value - wanted / (isPercent ? 100 : 1));
  }
  const isSame = value != null && String(value).toLowerCase() === typed.toLowerCase();
  return sign === "=" ? isSame : sign === "≠" && !isSame;
}

function compareValues(a, b) {
  const [x, y] = [asNumber(a), asNumber(b)];
  return x != null && y != null ? x - y : String(a).localeCompare(String(b), "en", { numeric: true });
}

async function findRows({ q, model, condition, outcome: wanted, flag, where, sort, order }, isStale, onProgress) {
  const [phrases, filters] = [phrasesOf(q), filtersOf(where)];
  const fitting = run.rows.filter(
    (row) =>
      (!model || row.model === model) &&
      (!condition || row.condition === condition) &&
      (!wanted || outcome(row) === wanted) &&
      (!flag || row.flags.includes(flag)) &&
      filters.every((filter) => passes(row, filter)),
  );
  const found = [];
  for (const [at, row] of fitting.entries()) {
    if (run.hasText && phrases.some((phrase) => textsFor(row, phrase).includes(undefined))) {
      if (isStale()) break;
      if (at % 50 === 49) onProgress?.(at / fitting.length);
      await readTexts(row, phrases);
    }
    if (phrases.every((phrase) => isIn([row.id, row.problem, ...textsFor(row, phrase)], phrase))) found.push(row);
  }
  const { value } = COLUMNS.get(sort) ?? {};
  const sign = order === "ascending" ? 1 : -1;
  // What is undefined comes last in either order.
  return value ? found.sort((a, b) => (value(a) == null) - (value(b) == null) || sign * compareValues(value(a), value(b))) : found;
}
