// A function's callers and callees. A page that leaves a function out still has these.

function drawCalls(entry) {
  // A caller opens at its call, and a recursive callee at its entry, to show that it has opened.
  const toCaller = (call) => ({ entry: call.caller, callee: entry });
  const toCallee = (call) => ({ entry: call.callee, isEntry: call.callee === entry });
  drawCallTable(byId("callers"), "caller", entry.callers, toCaller);
  drawCallTable(byId("callees"), "callee", entry.callees, toCallee);
}

function shareOfCall(call) {
  if (!call.callee || DATA.isTime) return span("");
  if (isRecursive(call)) return withTooltip(numberCell("↺"), "Recursive, so its cost is counted further up");
  if (call.count && call.callee.undivided) return withTooltip(numberCell("?"), UNDIVIDED);
  return shareCell(costOfCall(call), call.caller.isEstimate);
}

function drawCallTable(pane, noun, calls, targetOf) {
  const makeRow = (call) => {
    const target = targetOf(call);
    const { isEstimate } = call.caller;
    return row(
      target,
      shareOfCall(call),
      numberCell(DATA.isTime ? "" : formatAmount(call.count, isEstimate)),
      target.entry ? functionName(target.entry) : withTooltip(span("name quiet", call.name), "Not in this page"),
    );
  };
  const sorted = calls.toSorted((a, b) => costOfCall(b) - costOfCall(a) || b.count - a.count);
  const columns = [DATA.isTime ? "" : "share", DATA.isTime ? "" : "calls", `${plural(calls.length, noun)}…`];
  const isLibrary = (call) => targetOf(call).entry?.isLibrary && calls.length > 4;
  pane.replaceChildren(rowTable(columns, sorted, makeRow, { limit: 100, isLibrary }));
  pane.scrollTop = 0;
}
