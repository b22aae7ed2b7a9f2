// One trace: its metrics, its graph and its text, kept in step with each other.

function tracePane(trace, firstStep, onStep) {
  const { row, steps } = trace;
  const [tiles, strip, holder] = ["tiles", "strip", "holder"].map((name) => html("div", { class: name }));
  const inspector = html("div", { class: "inspector", "aria-live": "polite" });
  const text = html("div", { class: "text", tabindex: 0, role: "region", "aria-label": "The trace's text" });
  const element = html(
    "article",
    { class: steps ? "pane" : "pane no-graph" },
    html("header", {}, html("h1", { title: row.id }, shortId(row)), html("span", { class: "muted" }, origin(row)), outcomeChip(row), flagChips(row)),
    steps
      ? [tiles, strip, holder, inspector]
      : html("p", { class: "notice" }, `This trace has no graph: ${trace.reason ?? FLAGS[row.flags[0]][0]}.`),
    text,
  );
  let graph, drawing, sections;
  let selection = { step: steps?.[firstStep] ? firstStep : null };

  function write() {
    const paragraphs = (units) => units.map((unit) => html("p", { dir: "auto" }, typeset(unit)));
    const aside = (title, pieces) => pieces.length > 0 && html("section", { class: "aside" }, html("h2", {}, title), paragraphs([pieces]));
    sections = (steps ?? []).map((step, at) =>
      html(
        "section",
        {},
        html("h2", { onclick: () => select({ step: at }) }, html("span", {}, `${at + 1}. `, typeset(step.pieces)), html("span", { class: "tags" })),
        run.hasText
          ? paragraphs(trace.units.slice(step.first, step.last + 1))
          : html("p", { class: "muted" }, `${counted(step.last - step.first + 1, "paragraph")}, left out of this report.`),
      ),
    );
    const body = steps ? sections : html("section", {}, paragraphs(trace.units));
    fill(text, aside("Question", trace.question), body, aside("Answer", trace.answer), aside("Gold answer", trace.gold));
  }

  function redraw() {
    if (!steps) return;
    graph = measure(steps, trace.pairs, choices.thresholds, row.flags.includes("truncated"));
    drawing = drawGraph(steps, graph, select);
    const scrolled = holder.scrollTop;
    fill(holder, drawing.element);
    holder.scrollTop = scrolled;
    fill(strip, drawStrip(steps, graph, select));
    fill(tiles, Object.keys(MEASURES).map(tile));
    sections.forEach((section, at) => fill(section.querySelector(".tags"), markTags(graph, at)));
    if (selection.edge && !graph.edges.includes(selection.edge)) selection = {};
    light();
  }

  // The page recomputes the measures that it knows. The others hold at the run's own thresholds.
  function tile(name) {
    const isLive = Object.hasOwn(graph.metrics, name);
    const moved = Object.entries(run.thresholds).some(([kind, value]) => choices.thresholds[kind] !== value);
    const isStale = moved && !isLive && name !== "tokens";
    const value = isLive ? graph.metrics[name] : row.values[name];
    const [label, , description] = MEASURES[name];
    return html(
      "div",
      { class: isLive || name === "tokens" ? name : "stored", title: description },
      html("b", { "data-value": value }, shown(name, value)),
      html("span", {}, isStale ? `${label} (at the run's thresholds)` : label),
    );
  }

  function light() {
    drawing.light(selection);
    fill(inspector, inspect(steps, graph, selection, select));
    sections.forEach((section, at) => {
      section.classList.toggle("chosen", at === selection.step);
      strip.children[at].classList.toggle("chosen", at === selection.step);
    });
  }

  function reveal() {
    const step = selection.step ?? selection.edge?.target;
    if (step == null) return;
    text.scrollTop = sections[step].offsetTop;
    text.scrollIntoView({ block: "nearest" });
    drawing.nodes[step].scrollIntoView({ block: "nearest" });
  }

  function select(chosen) {
    if (!steps) return;
    const fromInspector = inspector.contains(document.activeElement);
    selection = chosen;
    light();
    reveal();
    // The button that was pressed is gone, and the keyboard must not lose its place.
    if (chosen.step != null) drawing.nodes[chosen.step].focus({ preventScroll: true });
    else if (fromInspector) (inspector.querySelector("button") ?? drawing.nodes[0]).focus();
    onStep(chosen.step);
  }

  function move(by) {
    const from = selection.step ?? selection.edge?.target;
    if (steps) select({ step: from == null ? 0 : Math.min(Math.max(from + by, 0), steps.length - 1) });
  }

  write();
  redraw();
  return { element, write, redraw, reveal, select, move };
}
