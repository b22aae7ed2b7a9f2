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

function mathml(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...children] = node;
  return make("http://www.w3.org/1998/Math/MathML", tag, attributes, children.map(mathml));
}

// The pieces of a text, as mathematics.py made them.
function typeset(pieces) {
  if (choices.asSource) return plain(pieces);
  const isDisplay = (piece) => Array.isArray(piece) && piece[1];
  return pieces.map((piece, at) => {
    if (Array.isArray(piece)) return mathml(["math", { display: piece[1] ? "block" : "inline" }, piece[2]]);
    // A displayed formula brings its own line breaks.
    const text = isDisplay(pieces[at - 1]) ? piece.trimStart() : piece;
    return isDisplay(pieces[at + 1]) ? text.trimEnd() : text;
  });
}

const plain = (pieces) => pieces.map((piece) => (Array.isArray(piece) ? piece[0] : piece)).join("");

// The address holds all that a link must bring back.
const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function link(values) {
  return "#" + new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
}

const remember = (changes) => history.replaceState(null, "", link({ ...address(), ...changes }));

function menu(label, options, chosen, onchange) {
  const choices = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  return html("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, choices);
}
