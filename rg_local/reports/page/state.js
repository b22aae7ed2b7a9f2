// What outlasts a view. The address holds all that a link must bring back, and the browser's storage
// what is the reader's own.

const parsed = (query) => Object.fromEntries(new URLSearchParams(query));
const address = () => parsed(location.hash.slice(1));

function link(values) {
  return "#" + new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
}

const remember = (changes) => history.replaceState(history.state, "", link({ ...address(), ...changes }));

// A browser may forbid storage, or have none left. Then things last as long as the page.
const unsaved = new Map();

function stored(key) {
  try {
    return unsaved.has(key) ? unsaved.get(key) : JSON.parse(localStorage.getItem(`rg-local:${key}`));
  } catch {
    return null;
  }
}

function store(key, value) {
  try {
    if (value == null) localStorage.removeItem(`rg-local:${key}`);
    else localStorage.setItem(`rg-local:${key}`, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

// How the reader likes to see things. None of it changes a number.
const preferences = { drawing: "map", allEdges: false, tinted: false, asSource: false, ...stored("preferences") };
const prefer = (changes) => store("preferences", Object.assign(preferences, changes));

const session = { list: "view=traces", problems: "view=problems", lastRead: null, isEditing: false };
