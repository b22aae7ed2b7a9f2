// Builds elements. Every string becomes a text node, so no text of a trace is ever read as markup.

function make(namespace, tag, attributes, children) {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The page's security policy forbids the style attribute, and allows this.
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, children);
  return element;
}

function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child !== false && child != null) fragment.append(child);
  element.replaceChildren(fragment);
}

const html = (tag, attributes = {}, ...children) => make("http://www.w3.org/1999/xhtml", tag, attributes, children);
const svg = (tag, attributes = {}, ...children) => make("http://www.w3.org/2000/svg", tag, attributes, children);

function menu(label, options, chosen, onchange) {
  const choices = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  return html("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, choices);
}

const button = (label, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, label);

const checkbox = (label, checked, onchange) =>
  html("label", {}, html("input", { type: "checkbox", checked, onchange: (event) => onchange(event.target.checked) }), label);

// Buttons of which exactly one is pressed.
function switcher(options, chosen, onchange) {
  const buttons = options.map(([value, text]) => button(text, () => (press(value), onchange(value))));
  const press = (value) => buttons.forEach((one, at) => one.setAttribute("aria-pressed", options[at][0] === value));
  press(chosen);
  return html("span", { class: "switcher" }, buttons);
}

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
