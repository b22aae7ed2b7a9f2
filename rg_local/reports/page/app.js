// Shows the view that the address names.

const main = html("main", { tabindex: -1 });
const tabs = { overview: html("a", { href: "#" }, "Overview"), traces: html("a", {}, "Traces"), problems: html("a", {}, "Problems") };
const labelsButton = button("", downloadLabels, { title: "The traces that you edited in this file, for `rg-local calibrate`" });
let view = {};

// A tab leads back to its list as the reader left it.
function setLists(list = session.list, problems = session.problems) {
  Object.assign(session, { list, problems });
  tabs.traces.setAttribute("href", `#${list}`);
  tabs.problems.setAttribute("href", `#${problems}`);
}

function showLabelsButton() {
  const rows = editedRows();
  const isAtRisk = rows.some((row) => unsaved.has(row.editKey));
  labelsButton.hidden = rows.length === 0;
  fill(labelsButton, `Download labels (${counted(rows.length, "trace")})`, isAtRisk && html("b", {}, " now: this browser does not keep them"));
}

function switchTheme() {
  const style = document.documentElement.dataset;
  const isDark = style.theme ? style.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  prefer({ theme: (style.theme = isDark ? "light" : "dark") });
}

function viewOf(at) {
  if (at.trace != null) return [at.within ? "problems" : "traces", traceView];
  if (at.problem != null) return ["problems", problemView];
  return at.view === "traces" ? ["traces", listView] : at.view === "problems" ? ["problems", problemsView] : ["overview", overviewView];
}

// Back and Forward return to the place that the reader left. Each entry of the history gets a number for that.
const places = new Map();
let entry;

const scrolling = () => [main, ...main.querySelectorAll(".text, .holder")];

function currentPlace() {
  const opened = [...main.querySelectorAll("details")].map((one) => one.open);
  return { opened, tops: scrolling().map((one) => one.scrollTop), focused: [...main.querySelectorAll("a")].indexOf(document.activeElement) };
}

function returnTo({ opened, tops, focused }) {
  main.querySelectorAll("details").forEach((one, at) => (one.open = opened[at]));
  main.querySelectorAll("a")[focused]?.focus({ preventScroll: true });
  scrolling().forEach((one, at) => (one.scrollTop = tops[at]));
}

async function route() {
  if (entry) places.set(entry, currentPlace());
  entry = null;
  const hash = location.hash;
  const at = address();
  const [name, open] = viewOf(at);
  const next = await open(at);
  if (hash !== location.hash) return;
  view = next;
  document.title = `${view.title} · ${run.name}`;
  setLists(at.list, at.among);
  showLabelsButton();
  for (const [key, tab] of Object.entries(tabs)) tab.setAttribute("aria-current", key === name);
  fill(main, view.element);
  main.scrollTop = 0;
  main.focus();
  if (!history.state) history.replaceState(Math.random(), "");
  const shown = (entry = history.state);
  const place = places.get(shown);
  await view.onShown?.();
  if (place && entry === shown) returnTo(place);
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input[type=search], input[type=text], select");
  const isSliding = event.target.matches("input") && event.key.startsWith("Arrow");
  const way = (event.ctrlKey || event.metaKey) && { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
  if (way && view.onTravel) {
    event.preventDefault();
    view.onTravel(way);
  }
  if (isTyping || isSliding || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = main.querySelector("input[type=search]");
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  } else view.onKey?.(event);
});

fill(
  document.getElementById("app"),
  html(
    "nav",
    {},
    html("b", {}, "rg-local"),
    Object.values(tabs),
    !run.hasText && html("span", { class: "chip flag" }, "text left out"),
    html("span", { class: "gap muted" }, `Judge: ${run.judge}`),
    labelsButton,
    button("Light / dark", switchTheme),
  ),
  main,
);
if (preferences.theme) document.documentElement.dataset.theme = preferences.theme;
addEventListener("hashchange", route);
// Another tab has edited a trace.
addEventListener("storage", ({ key }) => key?.endsWith(":history") && (view.onStored ?? showLabelsButton)());
route();
