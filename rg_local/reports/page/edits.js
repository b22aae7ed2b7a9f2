// A reader's corrections. They live in the browser's storage, and never change the run.
//   edges       by "source-target": 1 for support, -1 for contradiction, and 0 for none
//   starts      by step: its first paragraph
//   labels      by a sentence's offset: its behaviour
//   thresholds  those at which the trace is shown and downloaded, which decide the edges that were left alone

const EDIT_KINDS = ["edges", "starts", "labels"];

const editsOf = (row) => ({ edges: {}, starts: {}, labels: {}, thresholds: run.thresholds, ...(row.editKey && stored(row.editKey)) });
const editCount = (edits) => EDIT_KINDS.reduce((sum, kind) => sum + Object.keys(edits[kind]).length, 0);
const isEdited = (row) => Boolean(row.editKey && stored(row.editKey));

// The edits that can be undone and redone, the next one last. Each has a `name` and the `changes` that do so.
const historyOf = (row) => ({ undo: [], redo: [], ...(row.editKey && stored(`${row.editKey}:history`)) });

// `changes` has new values by kind and key, where a null takes an edit back. It returns the changes that reverse them.
function applyChanges(row, changes) {
  const [edits, reverse] = [editsOf(row), {}];
  for (const [kind, values] of Object.entries(changes)) {
    reverse[kind] = Object.fromEntries(Object.keys(values).map((key) => [key, edits[kind][key] ?? null]));
    edits[kind] = Object.fromEntries(Object.entries({ ...edits[kind], ...values }).filter(([, value]) => value != null));
  }
  store(row.editKey, editCount(edits) ? edits : null);
  return reverse;
}

function edit(row, name, changes) {
  const [before, { undo }] = [JSON.stringify(stored(row.editKey)), historyOf(row)];
  const reverse = applyChanges(row, changes);
  if (JSON.stringify(stored(row.editKey)) !== before) store(`${row.editKey}:history`, { undo: [...undo, { name, changes: reverse }], redo: [] });
}

// `way` is "undo" or "redo".
function travel(row, way) {
  const lists = historyOf(row);
  const entry = lists[way].pop();
  if (!entry) return;
  lists[way === "undo" ? "redo" : "undo"].push({ ...entry, changes: applyChanges(row, entry.changes) });
  store(`${row.editKey}:history`, lists);
}

const sameThresholds = (one, other) => one.support === other.support && one.contradict === other.contradict;

// The trace's steps, sentences and graph as the reader sees them.
function corrected(trace, thresholds) {
  const edits = editsOf(trace.row);
  const sentences = trace.sentences.map((one) => (edits.labels[one.start] ? { ...one, label: edits.labels[one.start], isEdited: true } : one));
  if (!trace.steps) return { edits, sentences, values: {} };
  const firsts = [...trace.steps.map((step, at) => edits.starts[at] ?? step.first), trace.sizes.length];
  const steps = trace.steps.map((step, at) => {
    const [first, next] = [firsts[at], firsts[at + 1]];
    const [start, end] = [trace.offsets[first], trace.offsets[next]];
    const size = end - start - GAP.length * (next - first);
    const hasEdit = at in edits.starts || at + 1 in edits.starts || sentences.some((one) => one.isEdited && start <= one.start && one.start < end);
    return { ...step, first, last: next - 1, start, end, size, kind: kindOf(sentences, start, end), isEdited: hasEdit };
  });
  const own = Object.entries(edits.edges).map(([key, weight]) => {
    const [source, target] = key.split("-").map(Number);
    return { source, target, weight, isEdited: true };
  });
  const pairs = [...trace.pairs.filter((pair) => !(edgeKey(pair) in edits.edges)), ...own];
  const graph = measure(steps, pairs, thresholds, trace.row.flags.includes("truncated"), trace.signed);
  const firstAnswerStep = trace.firstAnswer ? stepAt(steps, trace.firstAnswer.end - 1) : null;
  return { edits, sentences, steps, graph, firstAnswerStep, values: { ...graph.metrics, ...measureBehaviours(sentences) } };
}

// Traces with the same text share their edits, and `calibrate` takes each text once.
const editedRows = () => [...new Map(run.rows.filter(isEdited).map((row) => [row.editKey, row])).values()];

async function downloadLabels() {
  const traces = await Promise.all(editedRows().map(unpack));
  download("labels.jsonl", "application/jsonl", traces.map((trace) => `${JSON.stringify(labelsOf(trace))}\n`).join(""));
}

function labelsOf(trace) {
  const { edits, steps, graph, sentences } = corrected(trace, editsOf(trace.row).thresholds);
  const units = trace.units.map(plain);
  // Labels count paragraphs between blank lines, and a unit that a user gave may hold several.
  const paragraphs = [0];
  for (const unit of units) paragraphs.push(paragraphs.at(-1) + unit.split(GAP).length);
  const starts = steps.map((step) => paragraphs[step.first]);
  const links = graph.edges.map((edge) => ({ source: starts[edge.source], target: starts[edge.target], relation: supports(edge) ? "support" : "contradict" }));
  return {
    id: trace.row.id,
    question: plain(trace.question),
    reasoning: units.join(GAP),
    ...(steps.length > 1 && { step_starts: starts, boundaries: starts.slice(1), links }),
    behaviours: sentences.map(({ start, end, label }) => ({ start, end, label })),
    begun_from: run.judgeLabel,
    edits,
  };
}
