// What the model itself says along a trace: its forced answers, and how often its rollouts succeed.

const ANSWER_ROOM = 0.045;

const hasProbes = (trace) => trace.probes.length > 0;
const gradeMark = (correct) => (correct == null ? "" : correct ? " ✓" : " ✗");
const placed = (share, height) => ({ left: `${100 * share}%`, bottom: `${100 * height}%` });

// A track is as wide as the bar above it. Its height stands for 0 to 100%.
function track(className, title, points, shade, dots) {
  const line = points.map(([x, y], at) => `${at ? "L" : "M"}${x} ${1 - y}`).join("");
  const curve = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, svg("path", { d: line }));
  return html("div", { class: `track ${className}` }, html("div", { class: "plot" }, shade, curve, dots), html("div", { class: "legend" }, title));
}

function probeTrack(trace, goTo) {
  const { probes } = trace;
  const settled = trace.row.values.settled_position;
  // Held answers get their words first, and guesses take the room that is left.
  const isNew = (one, at) => one.sameAs !== probes[at - 1]?.sameAs || (one.isHeld && !probes[at - 1].isHeld);
  const worded = [];
  for (const one of probes.filter(isNew).toSorted((a, b) => b.isHeld - a.isHeld)) {
    if (one.answer.length && worded.every((other) => Math.abs(other.position - one.position) > ANSWER_ROOM * Math.max(1, plain(other.answer).length / 6))) worded.push(one);
  }
  const dots = probes.map((one) => {
    const what = one.sameAs == null ? "no short answer" : `${plain(one.answer) || "an answer"}${gradeMark(one.correct)}`;
    const title = `After ${counted(one.tokens, "token")}: ${what}${one.probability == null ? "" : `, with probability ${one.probability.toFixed(2)}`}`;
    const height = one.probability ?? (one.sameAs == null ? 0 : 1);
    const classes = ["probe", outcome(one), one.isHeld || "guess", height > 0.6 && "high", one.position > 0.9 && "late"];
    const words = worded.includes(one) && html("span", {}, typeset(one.answer), gradeMark(one.correct));
    const attributes = { class: classes.filter((name) => typeof name === "string").join(" "), title, "aria-label": title, style: placed(one.position, height) };
    return button(words, () => goTo(Math.max(Math.round(one.position * trace.length) - 2, 0)), attributes);
  });
  const shade = settled != null && html("span", { class: "settled", style: { left: `${100 * settled}%` } });
  const title = [
    html("b", {}, "The answer if it stopped here, and its probability"),
    html("span", {}, "● held"),
    html("span", {}, "○ a guess"),
    settled != null && html("span", { class: "group" }, html("span", { class: "swatch settled" }), `settled from ${percent(settled)}`),
    trace.probesAreGiven && html("span", {}, "These probes came with the input."),
  ];
  return track("probes", title, probes.filter((one) => one.probability != null).map((one) => [one.position, one.probability]), shade, dots);
}

// Rollouts began at the judge's steps, so these places stay where they are when a step is edited.
function stepPlace(trace, step) {
  return step < trace.steps.length ? trace.offsets[trace.steps[step].first] / trace.length : 1;
}

function rolloutTrack(trace, goTo) {
  const { steps, turn, sought } = trace.rollouts;
  const rated = steps.filter((one) => one.success_rate != null);
  const dots = rated.map((one) => {
    const place = stepPlace(trace, one.step);
    const from = one.step < trace.steps.length ? `the start of step ${one.step + 1}` : "the end";
    const apart = one.cut_off + one.ungraded;
    const title = `From ${from}: ${one.right} of ${one.right + one.wrong} right, ${percent(one.low)} to ${percent(one.high)}${apart ? `. ${apart} more did not finish or have no grade` : ""}`;
    return [
      html("span", { class: "interval", style: { ...placed(place, one.low), height: `${100 * (one.high - one.low)}%` } }),
      button(null, () => goTo(Math.round(place * trace.length)), { class: "probe", title, "aria-label": title, style: placed(place, one.success_rate) }),
    ];
  });
  const [from, to] = turn ? [stepPlace(trace, turn.step), stepPlace(trace, turn.step + 1)] : [];
  const shade = turn && html("span", { class: `turn ${sought}`, style: { left: `${100 * from}%`, width: `${100 * (to - from)}%` } });
  const count = steps.reduce((sum, one) => sum + one.right + one.wrong + one.cut_off + one.ungraded, 0);
  const title = [
    html("b", {}, `The share of ${counted(count, "rollout")} that end right, with 95% intervals`),
    turn ? button(turnSentence(trace.rollouts), () => goTo(Math.round(from * trace.length)), { class: `chip ${sought === "lost" ? "wrong" : "right"}` }) : html("span", {}, `They show no step that ${sought} the answer.`),
  ];
  return track("rollouts", title, rated.map((one) => [stepPlace(trace, one.step), one.success_rate]), shade, dots);
}

const turnSentence = ({ turn, sought }) =>
  `Step ${turn.step + 1} ${sought} the answer: from about ${percent(turn.before)} to ${percent(turn.after)}. That it is this very step has probability ${turn.probability.toFixed(2)}.`;

const modelTracks = (trace, goTo) => [hasProbes(trace) && probeTrack(trace, goTo), trace.rollouts && rolloutTrack(trace, goTo)];

// It stands in the text where the rollout left the trace, so that the two can be read side by side.
function otherContinuation(trace, unit) {
  const example = trace.rollouts?.example;
  if (!example || trace.steps[example.step].first !== unit) return null;
  const summary = `From here, a rollout went on otherwise, and ended ${example.outcome}`;
  return html("details", { class: `rollout ${example.outcome}` }, html("summary", {}, summary), html("p", { dir: "auto", tabindex: 0 }, typeset(example.text)));
}

// For a small bar: where the answer settled, and the turning step.
function modelMarks(trace) {
  const mark = (kind, sign, place, title) => html("span", { class: `mark ${kind}`, title, "data-offset": Math.max(Math.round(place * trace.length) - 2, 0), style: { left: `${100 * place}%` } }, html("i", {}, sign));
  const [settled, turn] = [trace.row.values.settled_position, trace.rollouts?.turn];
  const middle = turn && (stepPlace(trace, turn.step) + stepPlace(trace, turn.step + 1)) / 2;
  return [
    settled != null && mark("settles", "●", settled, `The forced answer settles ${percent(settled)} in`),
    turn && mark(`turns ${trace.rollouts.sought}`, trace.rollouts.sought === "lost" ? "▼" : "▲", middle, turnSentence(trace.rollouts)),
  ];
}
