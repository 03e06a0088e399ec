// Which block and line of a function a target means. A selection has a `block` and a `line`.

/** Return the selection for a target, with a `problem` if it names what the function lacks. */
function findSelection(detail, view, target) {
  const problems = [];
  let { block, line } = detail.placesOfRemarks.get(target.remark) ?? {};
  if (target.block) {
    block = findBlock(detail, target.blockSpellings ?? [target.block]);
    if (!block) problems.push(`block “${target.block}”`);
  }
  if (target.line) {
    line = findLine(detail, target.line);
    if (!line) problems.push(`line “${target.line}”`);
  }
  if (target.callee) ({ block, line } = findCall(detail, view, target.callee));
  if (target.isEntry) [block] = detail.blocks;
  if (!block && !line) line = hottestLine(detail, view);
  block ??= blocksOfLine(line, view)[0] ?? detail.views[view].hottest;
  const problem = problems.length ? `This function has no ${problems.join(" and no ")}.` : "";
  return { block, line: line ?? block.line, problem };
}

/** Messages spell a block as `%if.end`, and IR puts some names in quotes. */
function findBlock({ blocks }, spellings) {
  const bare = spellings.map((name) => name.replace(/^%/, "").replace(/^"(.*)"$/, "$1"));
  const named = (name) => blocks.find((block) => block.label === name || block.name === name);
  return [...spellings, ...bare].map(named).find(Boolean);
}

/** A line is `file:number`, or in the function's own file just the number. */
function findLine({ lines, files }, spelling) {
  const [, name, number] = /^(?:(.*?):)?(\d+)(?::\d+)?$/.exec(spelling) ?? [];
  const numbered = lines.filter((line) => line.number === Number(number));
  const exact = numbered.find(({ file }) => (name ? file.name === name : file === files[0]));
  return exact ?? numbered.find(({ file }) => name && isSameFile(file.name, name));
}

function spellLine({ files }, line) {
  return line.file === files[0] ? `${line.number}` : `${line.file.name}:${line.number}`;
}

function findCall({ blocks }, view, callee) {
  const callOf = (block) => block.calls.find((call) => call.entry === callee);
  const block = maxBy(blocks.filter(callOf), (block) => block.costs[view] / block.size);
  return { block, line: block && callOf(block).line };
}

/** Return the line of the user's own that `hot --by line` ranks first, if any has a cost. */
function hottestLine({ lines, files }, view) {
  const own = lines.filter(({ file, costs }) => costs[view]?.part && (!file.isLibrary || file === files[0]));
  return maxBy(own, (line) => line.costs[view].part);
}

/** Return the blocks with code from a line: those that it stands for, and then the hottest. */
function blocksOfLine(line, view) {
  const standsFor = (block) => block.line === line && block.costs[view] > 0;
  const cost = (block) => block.costs[view];
  return line?.blocks.toSorted((a, b) => standsFor(b) - standsFor(a) || cost(b) - cost(a)) ?? [];
}

/** Return the call that Enter follows: the one on the selected line, or else the caption's. */
function mainCall(block, line) {
  return block.calls.find((call) => line && call.line === line) ?? block.calls[0];
}
