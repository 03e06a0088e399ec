// The whole program, as contents.py lists it, with the links that run the other way.

const DATA = JSON.parse(byId("data").textContent);
const FUNCTIONS = new Map(DATA.functions.map((entry) => [entry.id, entry]));
const REMARKS = Object.groupBy(DATA.remarks, (remark) => remark.kind);
const FINDINGS = REMARKS.finding ?? [];
// Where all code is a library's, the library is what the user came to see.
const HAS_OWN_CODE = DATA.functions.some((entry) => !entry.isLibrary);

for (const entry of DATA.functions) {
  entry.base ??= entry.symbol;
  entry.name = entry.scope ? `${entry.scope}::${entry.base}` : entry.base;
  entry.isLibrary &&= HAS_OWN_CODE;
  Object.assign(entry, { callers: [], dominated: [], remarks: [], findingCount: 0, newCost: entry.new?.cost });
}

// A call has a `caller`, a `count`, and a `callee` or else only its `name`.
for (const caller of DATA.functions) {
  FUNCTIONS.get(caller.undivided?.dominator)?.dominated.push(caller);
  const numbers = caller.callees;
  caller.callees = [];
  for (let at = 0; at < numbers.length; at += 2) {
    const [id, count] = [numbers[at], numbers[at + 1]];
    const call = { caller, count, callee: FUNCTIONS.get(id), name: DATA.otherCallees[-1 - id] };
    caller.callees.push(call);
    call.callee?.callers.push(call);
  }
}

for (const remark of DATA.remarks) {
  remark.entry = FUNCTIONS.get(remark.function);
  remark.entry?.remarks.push(remark);
  if (remark.entry && remark.kind === "finding") remark.entry.findingCount++;
}

const UNDIVIDED = "Its few calls may differ too much in cost to be divided among its callers";

/** Tell whether a call goes back round a cycle, and so carries no cost. calls.py has the method. */
const isRecursive = ({ caller, callee, count }) => count > 0 && caller.rank >= callee?.rank;

/** Return the part of its callee's cost that goes to a call. */
function partOfCallee(call) {
  const { callee, count } = call;
  return callee && count && !callee.undivided && !isRecursive(call) ? count / (callee.entries || count) : 0;
}

const costOfCall = (call) => partOfCallee(call) * (call.callee?.inclusive ?? 0);

/** Return where a function is: in the source, or failing that in which of several modules. */
const placeOf = (entry) => entry.place ?? (DATA.modules.length > 1 ? DATA.modules[entry.module] : "");

const fullName = (entry) => entry.demangled ?? entry.symbol;

/** Return a function's name, so that its scope is cut first where room is short. */
function functionName(entry) {
  const parts = [
    entry.scope && span("scope", `${entry.scope}::`),
    span("base", entry.base),
    entry.variant && span("variant", entry.variant),
  ];
  return withTooltip(span("name", ...parts), `${fullName(entry)}\n${placeOf(entry)}`);
}
