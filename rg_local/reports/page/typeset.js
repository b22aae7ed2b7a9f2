// Shows a text's pieces, as mathematics.py made them, with its bold print, sentences and search hits.

const sourceOf = (piece) => (Array.isArray(piece) ? piece[0] : piece);
const plain = (pieces) => pieces.map(sourceOf).join("");
const codePoints = (text) => [...text].length;

function mathml(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, ...children] = node;
  // TeX leaves room around a function's name, and MathML does not.
  const isFunction = tag === "mi" && /^[A-Za-z]{2,}$/.test(children[0]);
  return make("http://www.w3.org/1998/Math/MathML", tag, { ...attributes, class: isFunction && "function" }, children.map(mathml));
}

function matchesIn(text, pattern) {
  return [...text.matchAll(pattern)].map((match) => {
    const start = codePoints(text.slice(0, match.index));
    return { start, end: start + codePoints(match[0]), match };
  });
}

// Not the stars of 2**3**2.
const BOLD = /(?<![\w*)])\*\*(?=[^\s*])[^\n]{1,500}?(?<=\S)\*\*(?![\w*(])|^(#{2,6} )[^\n]+/gm;
const ITALIC = /(?<=^|[\s(])\*(?=[A-Za-z]{2}|")[^*\n]{1,200}(?<=[A-Za-z.,!?:"])\*(?![\w*(])/gm;

function markdownOf(text, asSource) {
  const [bold, italic] = [BOLD, ITALIC].map((pattern) => (asSource ? [] : matchesIn(text, pattern)));
  const ends = ({ start, end }, size) => [{ start, end: start + size }, { start: end - size, end }];
  const ofBold = (one) => (one.match[1] ? { start: one.start, end: one.start + one.match[1].length } : ends(one, 2));
  return { bold, italic, hidden: [...bold.flatMap(ofBold), ...italic.flatMap((one) => ends(one, 1))] };
}

// `sentences` have offsets into this text. `phrases` are marked.
function typeset(pieces, { sentences = [], phrases = [], asSource = preferences.asSource } = {}) {
  const text = plain(pieces);
  const { bold, italic, hidden } = markdownOf(text, asSource);
  const hits = hitsIn(pieces, phrases);
  const cuts = [...new Set([sentences, bold, hidden, hits].flat().flatMap(({ start, end }) => [start, end]))].sort((a, b) => a - b);
  const nodes = [];
  let open = {};
  for (const { start, end, node } of fragments(asSource ? [text] : pieces, cuts)) {
    const covering = (ranges) => ranges.find((range) => range.start < end && start < range.end);
    if (typeof node === "string" && covering(hidden)) continue;
    const [hit, sentence] = [covering(hits), covering(sentences)];
    let shown = covering(bold) ? html("b", {}, node) : covering(italic) ? html("i", {}, node) : node;
    if (hit) shown = html("mark", { class: hit.start >= start && "hit" }, shown);
    if (sentence && sentence !== open.sentence) {
      open = { sentence, element: html("span", { class: `sentence is-${sentence.label}`, "data-sentence": sentence.number }) };
      open.element.classList.toggle("edited", Boolean(sentence.isEdited));
      nodes.push(open.element);
    }
    if (sentence) open.element.append(shown);
    else nodes.push(shown);
  }
  return nodes;
}

// Strings are cut at the given offsets, and formulas stay whole.
function* fragments(pieces, cuts) {
  const isDisplay = (piece) => Array.isArray(piece) && piece[1];
  let offset = 0;
  for (const [at, piece] of pieces.entries()) {
    const characters = [...sourceOf(piece)];
    const [first, next] = [offset, (offset += characters.length)];
    if (Array.isArray(piece)) {
      yield { start: first, end: next, node: mathml(["math", { display: piece[1] ? "block" : "inline" }, piece[2]]) };
      continue;
    }
    // A displayed formula brings its own line breaks.
    const from = isDisplay(pieces[at - 1]) ? next - codePoints(piece.trimStart()) : first;
    const to = isDisplay(pieces[at + 1]) ? first + codePoints(piece.trimEnd()) : next;
    const stops = [from, ...cuts.filter((cut) => from < cut && cut < to), to];
    for (const [place, start] of stops.slice(0, -1).entries()) {
      const end = stops[place + 1];
      if (start < end) yield { start, end, node: characters.slice(start - first, end - first).join("") };
    }
  }
}
