// Finding functions by any spelling that blockfreq prints or takes.

const [EXACT, EXACT_BUT_CASE, PREFIX, IN_NAME, ELSEWHERE, NO_MATCH] = [0, 1, 2, 3, 4, 5];

/** Demanglers differ in their spaces, and so do people. */
const compact = (text) => text.replace(/\s+/g, "");

/** Return a function's names, and all else that it can be found by, in lower case. */
function spellingsOf(entry) {
  if (!entry.spellings) {
    const signature = fullName(entry).replace(/ const$/, "");
    const qualified = signature.replace(/(?<!operator)\(.*\)$/, "");
    const forms = [entry.symbol, entry.name, entry.name + (entry.variant ?? ""), fullName(entry)];
    forms.push(entry.short ?? entry.symbol, signature, qualified, withoutArguments(qualified));
    const names = [...new Set(forms.map(compact))];
    const places = `${entry.place ?? ""} ${DATA.modules.length > 1 ? DATA.modules[entry.module] : ""}`;
    entry.spellings = { names, text: names.join(" ").toLowerCase(), places: places.toLowerCase() };
  }
  return entry.spellings;
}

function withoutArguments(name) {
  const shorter = name.replace(/(?<=\w)(::)?<[^<>]*>/g, "");
  return shorter === name ? name : withoutArguments(shorter);
}

/** Return a name without the `@`, the quotes, the empty parentheses or a profile's `file;`. */
function bareName(query) {
  const name = query.replace(/^[^;]*;(?=[\w@])/, "").replace(/^(@|::)/, "").replace(/^"(.*)"$/, "$1");
  return compact(name).replace(/(?<!operator)\(\)$/, "");
}

/** Tell whether `name` is `wanted`, of which outer scopes may be left out. */
const isNamed = (name, wanted) => name === wanted || name.endsWith(`::${wanted}`);

function globPattern(glob) {
  const translate = (piece) =>
    ({ "*": ".*", "?": "." })[piece] ??
    (piece.length > 1 ? piece.replace(/^\[!/, "[^").replaceAll("\\", "\\\\") : `\\${piece}`);
  try {
    return new RegExp(`(^|::)${glob.replace(/\[[^\]]+\]|[^\w\u0080-\uffff]/g, translate)}$`, "i");
  } catch {
    return null; // a range such as [z-a] matches nothing
  }
}

/** Return a function that grades how well a query fits a function, from EXACT to NO_MATCH. */
function grader(query) {
  const wanted = bareName(query);
  const lower = wanted.toLowerCase();
  const words = query.toLowerCase().split(/\s+/).map(bareName);
  const glob = /[*?[]/.test(wanted) && globPattern(wanted);
  return (entry) => {
    const { names, text, places } = spellingsOf(entry);
    if (entry.symbol === query) return EXACT;
    if (text.includes(lower)) {
      if (names.some((name) => isNamed(name, wanted))) return EXACT;
      if (names.some((name) => isNamed(name.toLowerCase(), lower))) return EXACT_BUT_CASE;
      if (entry.base.toLowerCase().startsWith(lower)) return PREFIX;
      if (entry.name.toLowerCase().includes(lower)) return IN_NAME;
    }
    if (glob && names.some((name) => glob.test(name))) return IN_NAME;
    const hasWords = words.every((word) => text.includes(word) || places.includes(word));
    return hasWords || text.includes(lower) ? ELSEWHERE : NO_MATCH;
  };
}

/** Return the line in a query such as `a.c:12` or `a.c:12:5`, and the functions that hold it. */
function readLineQuery(query) {
  const [, file, number] = /^(.+?):(\d+)(?::\d+)?:?$/.exec(query) ?? [];
  if (!file) return null;
  const startOf = (entry) => Number(entry.place.slice(entry.place.lastIndexOf(":") + 1));
  const before = DATA.functions.filter(
    (entry) => entry.place && isSameFile(entry.place.replace(/:\d+$/, ""), file) && startOf(entry) <= number,
  );
  const last = maxBy(before, startOf);
  return { line: `${file}:${number}`, entries: before.filter((entry) => entry.place === last.place) };
}

/** Tell whether two paths are equal, or one is the other's end. */
function isSameFile(one, other) {
  const [a, b] = [one, other].map((path) => `/${path.replace(/^(\.?\.?\/)+/, "")}`);
  return a.endsWith(b) || b.endsWith(a);
}

/** Return the matches of a query, the best first, and among equals in the given order. */
function searchFunctions(entries, query) {
  const atLine = readLineQuery(query);
  if (atLine?.entries.length) return atLine.entries;
  const byGrade = Map.groupBy(entries, grader(query));
  return [EXACT, EXACT_BUT_CASE, PREFIX, IN_NAME, ELSEWHERE].flatMap((n) => byGrade.get(n) ?? []);
}

/** Return the functions that a name means. Static ones can share a symbol, and come hottest first. */
function functionsNamed(name) {
  const bySymbol = DATA.functions.filter((entry) => entry.symbol === name);
  return bySymbol.length ? bySymbol : (Map.groupBy(DATA.functions, grader(name)).get(EXACT) ?? []);
}
