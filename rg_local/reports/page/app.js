// Shows the view that the address names.

const main = html("main", { tabindex: -1 });
const tabs = { overview: html("a", { href: "#" }, "Overview"), traces: html("a", {}, "Traces") };
let view = {};

function switchTheme() {
  const style = document.documentElement.dataset;
  const isDark = style.theme ? style.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.theme = isDark ? "light" : "dark";
}

async function route() {
  const hash = location.hash;
  const at = address();
  const name = at.trace != null || at.view === "traces" ? "traces" : "overview";
  const next = at.trace != null ? await traceView(at) : name === "traces" ? listView(at) : overviewView();
  if (hash !== location.hash) return;
  view = next;
  document.title = `${view.title} · ${run.name}`;
  tabs.traces.setAttribute("href", choices.listAddress);
  for (const [key, tab] of Object.entries(tabs)) tab.setAttribute("aria-current", key === name);
  fill(main, view.element);
  main.scrollTop = 0;
  main.focus();
  view.onShown?.();
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input[type=search], select");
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
    html("button", { onclick: switchTheme }, "Light / dark"),
  ),
  main,
);
addEventListener("hashchange", route);
route();
