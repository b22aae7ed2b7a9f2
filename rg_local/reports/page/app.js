// Shows the view that the address names.

const main = html("main", { tabindex: -1 });
const tabs = { overview: html("a", { href: "#" }, "Overview"), traces: html("a", {}, "Traces"), problems: html("a", { href: "#view=problems" }, "Problems") };
const labelsButton = button("", downloadLabels, { title: "The traces that you edited in this file, for `rg-local calibrate`" });
let view = {};

// The Traces tab leads back to the list as the reader left it.
function setList(query) {
  session.list = query;
  tabs.traces.setAttribute("href", `#${query}`);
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
  if (at.trace != null) return ["traces", traceView];
  if (at.problem != null) return ["problems", problemView];
  return at.view === "traces" ? ["traces", listView] : at.view === "problems" ? ["problems", problemsView] : ["overview", overviewView];
}

async function route() {
  const hash = location.hash;
  const at = address();
  const [name, open] = viewOf(at);
  const next = await open(at);
  if (hash !== location.hash) return;
  view = next;
  document.title = `${view.title} · ${run.name}`;
  setList(at.list ?? session.list);
  showLabelsButton();
  for (const [key, tab] of Object.entries(tabs)) tab.setAttribute("aria-current", key === name);
  fill(main, view.element);
  main.scrollTop = 0;
  main.focus();
  view.onShown?.();
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input[type=search], input[type=text], select");
  const isSliding = event.target.matches("input") && event.key.startsWith("Arrow");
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
route();
