// Finds the rows that a list's address asks for: by phrase, by any column, and in any order.

const SNIPPET_REACH = 70;

// What is typed is one phrase. Several, each in quotes, must all occur.
function phrasesOf(query = "") {
  const parts = query.split(/["“”]/).map((part) => part.trim()).filter(Boolean);
  const escaped = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/['’]/g, "['’]");
  // Between words there may be a line break, and the stars of bold print that the page hides.
  return parts.map((part) => new RegExp(part.split(/\s+/).map(escaped).join("\\*{0,2}\\s+\\*{0,2}"), "gi"));
}

async function wholeText(row) {
  if (row.text === undefined) {
    const trace = await unpack(row);
    // The separator keeps a phrase within one paragraph, where the trace's view can mark it.
    row.text = [trace.question, ...trace.units, trace.answer].map(plain).join(" ¶ ");
  }
  return row.text;
}

function snippet(text, pattern) {
  const [match] = text?.matchAll(pattern) ?? [];
  if (!match) return null;
  const end = match.index + match[0].length;
  const before = text.slice(Math.max(match.index - SNIPPET_REACH / 2, 0), match.index);
  return ["…", before.toWellFormed(), html("mark", {}, match[0]), text.slice(end, end + SNIPPET_REACH).toWellFormed(), "…"];
}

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
    // What the list shows as 9% equals 9.
    const isShown = "=≠".includes(sign) && typedNumber(text(row)) === wanted;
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
    if (phrases.length && run.hasText && row.text === undefined) {
      if (isStale()) break;
      if (at % 50 === 49) onProgress?.(at / fitting.length);
      await wholeText(row);
    }
    if (phrases.every((pattern) => [row.id, row.problem, row.text ?? ""].some((text) => text.search(pattern) >= 0))) found.push(row);
  }
  const { value } = COLUMNS.get(sort) ?? {};
  const sign = order === "ascending" ? 1 : -1;
  // What is undefined comes last in either order.
  return value ? found.sort((a, b) => (value(a) == null) - (value(b) == null) || sign * compareValues(value(a), value(b))) : found;
}
