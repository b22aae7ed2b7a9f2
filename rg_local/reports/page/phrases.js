// Finds a phrase in a text as the page shows it, whether the reader typed the phrase or copied it.

// A formula is searched as one line. These private characters stand for its layout, which a typed
// phrase spells out ("x^2/4") and a copied one lacks ("x 2 4").
const LAYOUT = { "": "\ue000", "^": "\ue001", _: "\ue002", "/": "\ue003", "√": "\ue004", "(": "\ue005", ")": "\ue006" };
const ANY_LAYOUT = "\ue000-\ue006";
const LOOKALIKES = ["-−–", "'’′", "*×·⋅∗"];
const SNIPPET_REACH = 70;

function oneLine(node) {
  if (typeof node === "string") return node.normalize("NFKC") + LAYOUT[""];
  const [tag, , ...children] = node;
  const parts = children.map(oneLine);
  const grouped = (text) => (text.split(LAYOUT[""]).length > 2 ? LAYOUT["("] + text + LAYOUT[")"] : text);
  const signs = { msup: "^", msub: "_", msubsup: "_^", munder: "_", munderover: "_^" }[tag];
  if (signs) return parts[0] + parts.slice(1).map((part, at) => LAYOUT[signs[at]] + grouped(part)).join("");
  if (tag === "mfrac") return parts.map(grouped).join(LAYOUT["/"]);
  return tag === "msqrt" ? LAYOUT["√"] + grouped(parts.join("")) : parts.join("");
}

const searchedPiece = (piece) => (Array.isArray(piece) ? LAYOUT[""] + oneLine(piece[2]) : piece);
const searched = (pieces) => pieces.map(searchedPiece).join("");

// What is typed is one phrase. Several, each in quotes, must all occur.
function phrasesOf(query = "") {
  const parts = query.split(/["“”]/).map((part) => part.trim()).filter(Boolean);
  return parts.map((part) => ({ pattern: patternOf(part), mayBeSource: /[\\$]|[_^]\{/.test(part) }));
}

function patternOf(phrase) {
  // A search for 12 is not one for a half.
  if (/^[\d.,]+$/.test(phrase)) return new RegExp(phrase.replace(/[.,]/g, `${LAYOUT[""]}?[$&]${LAYOUT[""]}?`), "gu");
  const characters = [...phrase.matchAll(/(\s*)(\S)/gu)];
  const parts = characters.map(([, space, character], at) => (at ? between(characters[at - 1][2], space, character) : "") + spellings(character));
  return new RegExp(parts.join(""), "giu");
}

function spellings(character) {
  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  // A browser copies the letters of a formula as mathematical italics.
  const plainForm = character.normalize("NFKC");
  const forms = new Set([character, plainForm, ...(LOOKALIKES.find((set) => set.includes(character)) ?? ""), LAYOUT[character] ?? character]);
  return `(?:${[...forms].map(escaped).join("|")})`;
}

// What a text may have between two characters of a phrase: spaces, layout, and the hidden stars of bold print.
function between(before, space, after) {
  const isWord = (character) => /[\p{L}\p{N}]/u.test(character);
  if (isWord(before) && isWord(after)) return space ? `[\\s*${ANY_LAYOUT}]+` : `(?:[${ANY_LAYOUT}]|\\*\\*)*`;
  // Nothing is skipped that the next character could match, or a row of stars would take for ever.
  return `(?:(?!${spellings(after)})[\\s*${ANY_LAYOUT}])*`;
}

// The stretches of the source that hold a phrase. A formula is marked as a whole.
function hitsIn(pieces, phrases) {
  if (!phrases.length) return [];
  const texts = pieces.map(searchedPiece);
  function inSource(index, isEnd) {
    let offset = 0;
    for (const [at, text] of texts.entries()) {
      const size = codePoints(sourceOf(pieces[at]));
      if (index < text.length + isEnd) return offset + (Array.isArray(pieces[at]) ? size * isEnd : codePoints(text.slice(0, index)));
      [index, offset] = [index - text.length, offset + size];
    }
  }
  return phrases.flatMap(({ pattern, mayBeSource }) => {
    const hits = [...texts.join("").matchAll(pattern)].map((match) => ({ start: inSource(match.index, 0), end: inSource(match.index + match[0].length, 1) }));
    return hits.length || !mayBeSource ? hits : matchesIn(plain(pieces), pattern);
  });
}

// The first hit with some words on either side, for a list.
function snippet(text, pattern) {
  const [match] = text?.matchAll(pattern) ?? [];
  if (!match) return null;
  const signs = Object.keys(LAYOUT);
  const part = (from, to) =>
    text.slice(Math.max(from, 0), to).toWellFormed().replaceAll("**", "").replace(new RegExp(`[${ANY_LAYOUT}]`, "g"), (mark) => signs.find((sign) => LAYOUT[sign] === mark));
  const [start, end] = [match.index, match.index + match[0].length];
  return ["…", part(start - SNIPPET_REACH / 2, start), html("mark", {}, part(start, end)), part(end, end + SNIPPET_REACH), "…"];
}
