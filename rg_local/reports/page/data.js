// The run's data. A trace is unpacked only when it is needed, which lets a large report open at once.
// All offsets count code points, as Python does, in the paragraphs joined by blank lines.

const run = JSON.parse(document.getElementById("index").textContent);
run.rows.forEach((row, number) => Object.assign(row, { number, question: run.questions[row.question] }));
const rowsById = new Map(run.rows.map((row) => [row.id, row]));
const rowsByProblem = Map.groupBy(run.rows, (row) => row.problem);

const GAP = "\n\n";

async function unpackBlock(name) {
  const element = document.getElementById(name);
  if (!element) return null;
  const packed = atob(element.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function unpack(row) {
  const trace = await unpackBlock(`trace-${row.number}`);
  const offsets = [0];
  for (const size of trace.sizes) offsets.push(offsets.at(-1) + size + GAP.length);
  return {
    ...trace,
    row,
    offsets,
    asked: trace.options.length ? [...trace.question, GAP, ...trace.options] : trace.question,
    length: Math.max(offsets.at(-1) - GAP.length, 1),
    steps: trace.steps?.map(([pieces, title, first], at) => ({ pieces, title, first, role: trace.roles?.[at] })),
    pairs: trace.pairs?.map(([source, target, weight, votes, probabilities]) => ({ source, target, weight, votes, probabilities, isUnsigned: !trace.signed })),
    sentences: [...trace.initials].map((initial, at) => ({ start: trace.starts[at], end: trace.ends[at], size: trace.sentenceSizes?.[at] ?? trace.ends[at] - trace.starts[at], label: BY_INITIAL[initial] })),
    firstAnswer: trace.candidates.find((one) => one.isFinal),
  };
}

const stepAt = (steps, offset) => steps.findLastIndex((step) => step.start <= offset);
