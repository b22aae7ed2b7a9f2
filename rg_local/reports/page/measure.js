// A graph and its metrics under two thresholds. The tests hold this to Python's results.

const ROUNDING = 1e-9;

function measure(steps, pairs, thresholds, isCutOff, isSigned) {
  const edges = pairs.filter(({ weight }) =>
    weight > 0 ? weight >= thresholds.support - ROUNDING : weight < 0 && weight <= -thresholds.contradict + ROUNDING,
  );
  const count = steps.length;
  const outgoing = steps.map(() => []);
  const incoming = steps.map(() => []);
  for (const edge of edges) {
    outgoing[edge.source].push(edge);
    incoming[edge.target].push(edge);
  }

  const reachesEnd = steps.map((_, step) => step === count - 1);
  const depths = steps.map(() => 0);
  for (let step = count - 1; step >= 0; step--) {
    for (const { target } of outgoing[step].filter(supports)) {
      reachesEnd[step] ||= reachesEnd[target];
      depths[step] = Math.max(depths[step], depths[target] + 1);
    }
  }
  const deadEnd = reachesEnd.map((reaches) => !reaches);
  const contradicted = outgoing.map((own) => !own.every(supports));

  const ofSteps = (holds) => steps.filter((_, step) => holds(step)).length / count;
  const size = (marked) => steps.reduce((sum, { size }, step) => sum + (!marked || marked[step] ? size : 0), 0);
  const metrics = {
    steps: count,
    exploration_density: count > 1 ? edges.length / (count * (count - 1)) : null,
    branching_ratio: ofSteps((step) => outgoing[step].length > 1),
    convergence_ratio: ofSteps((step) => incoming[step].length > 1),
    linearity: ofSteps((step) => outgoing[step].length + incoming[step].length <= 2),
    depth: Math.max(...depths),
    // A trace that was cut off has no conclusion, so nothing can fail to lead to it.
    dead_end_share: isSigned && !isCutOff ? size(deadEnd) / size() : null,
    contradicted_share: isSigned ? size(contradicted) / size() : null,
    abandoned_share: steps[0].role ? size(steps.map(({ role }) => role === "abandoned")) / size() : null,
  };
  return { edges, outgoing, incoming, contradicted, metrics, isSigned };
}

// How many characters of each behaviour lie between two offsets.
function behaviourSizes(sentences, from, to) {
  const sizes = Object.fromEntries(BEHAVIOURS.map((label) => [label, 0]));
  for (const { start, end, label } of sentences) sizes[label] += Math.max(Math.min(end, to) - Math.max(start, from), 0);
  return sizes;
}

function kindOf(sentences, from, to) {
  const sizes = behaviourSizes(sentences, from, to);
  return sentences.length ? BEHAVIOURS.reduce((most, label) => (sizes[label] > sizes[most] ? label : most)) : null;
}

function measureBehaviours(sentences) {
  if (!sentences.length) return {};
  const sizes = BEHAVIOURS.map((label) => [label, sentences.reduce((sum, one) => sum + one.size * (one.label === label), 0)]);
  const total = sizes.reduce((sum, [, size]) => sum + size, 0);
  const switches = sentences.filter((one, at) => at > 0 && one.label !== sentences[at - 1].label).length;
  const shares = Object.fromEntries(sizes.map(([label, size]) => [`${label}_share`, size / total]));
  return { ...shares, switch_rate: sentences.length > 1 ? switches / (sentences.length - 1) : null };
}

const edgeKey = ({ source, target }) => `${source}-${target}`;
const supports = (edge) => edge.weight > 0;

// All steps that chains of support lead to, along `edgesOf` and towards their `end`.
function chain(start, edgesOf, end) {
  const found = new Set([start]);
  for (const step of found) for (const edge of edgesOf[step].filter(supports)) found.add(edge[end]);
  found.delete(start);
  return found;
}
