// The run's data. A trace is unpacked only when it is needed, which lets a large report open at once.

const run = JSON.parse(document.getElementById("index").textContent);
run.rows.forEach((row, number) => Object.assign(row, { number, question: run.questions[row.question] }));
const rowsById = new Map(run.rows.map((row) => [row.id, row]));

async function unpack(row) {
  const packed = atob(document.getElementById(`trace-${row.number}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  const trace = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
  return {
    ...trace,
    row,
    steps: trace.steps?.map(([pieces, first, last, size]) => ({ pieces, title: plain(pieces), first, last, size })),
    pairs: trace.pairs?.map(([source, target, weight, votes, probabilities, signProbability]) => ({ source, target, weight, votes, probabilities, signProbability })),
  };
}

async function wholeText(row) {
  if (row.text === undefined) {
    const trace = await unpack(row);
    const texts = [trace.question, ...trace.units, trace.answer].map(plain);
    row.text = [...texts, ...(trace.steps ?? []).map((step) => step.title)].join("\n").toLowerCase();
  }
  return row.text;
}

// What the reader has chosen, which holds from one trace to the next.
const choices = { thresholds: { ...run.thresholds }, asSource: false, listed: run.rows, listAddress: "#view=traces", lastRead: null };
