// Getting what detail.py says of a function, from the file or from the server.

const MAX_CACHED_DETAILS = 30;
const SERVER_STOPPED =
  "The server has stopped. Start blockfreq view --serve again, and open the address that it prints.";
const FINDING_OF_VERDICT = { wrong: "wrong-hint", lost: "hint-lost" };
const cachedDetails = new Map();

/** Return a function's details, or null if the page leaves it out. Errors have plain messages. */
async function loadDetail(entry) {
  if (!entry.packed && !DATA.server) return null;
  if (!cachedDetails.has(entry)) {
    const detail = await (entry.packed ? unpack(entry.packed) : fetchDetail(entry));
    cachedDetails.set(entry, linkDetail(detail));
    const [oldest] = cachedDetails.keys();
    if (cachedDetails.size > MAX_CACHED_DETAILS) cachedDetails.delete(oldest);
  }
  return cachedDetails.get(entry);
}

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

async function fetchDetail(entry) {
  const stopped = () => Promise.reject(new Error(SERVER_STOPPED));
  const response = await fetch(DATA.server + entry.id).catch(stopped);
  if (!response.ok) throw new Error(await response.text());
  return response.json().catch(stopped);
}

/** Replace the numbers in a function's details by what they mean, and add the reverse links. */
function linkDetail(detail) {
  const { lines, files, views } = detail;
  const blockById = new Map(detail.blocks.map((block) => [block.id, block]));
  for (const block of detail.blocks) {
    block.label ??= block.name;
    Object.assign(block, { line: lines[block.line], lines: [], predecessors: [], remarks: [] });
    block.calls = (block.calls ?? []).map((call) => {
      return { ...call, entry: FUNCTIONS.get(call.function), line: lines[call.line] };
    });
  }
  for (const block of detail.blocks) {
    block.successors = (block.successors ?? []).map(([id, when, counts, probabilities]) => {
      blockById.get(id)?.predecessors.push(block);
      return { block: blockById.get(id), when, counts, probabilities }; // no block if it is left out
    });
  }
  lines.forEach((line, place) => {
    line.file = files[line.file];
    line.costs = views.map((view) => view.lineCosts[place]);
    line.blocks = line.blocks.map((id) => blockById.get(id));
    line.remarks = [];
    for (const block of line.blocks) block.lines.push(line);
  });
  const placesOfRemarks = new Map();
  for (const [number, id, place] of detail.remarks) {
    const [remark, block, line] = [DATA.remarks[number], blockById.get(id), lines[place]];
    placesOfRemarks.set(remark, { block, line });
    // The findings come first, and one of a hint says all that its verdict would.
    const others = (line ?? block)?.remarks;
    if (!others?.some(({ title }) => title === FINDING_OF_VERDICT[remark.title])) others?.push(remark);
  }
  for (const view of views) view.hottest = blockById.get(view.hottest);
  return { ...detail, blockById, placesOfRemarks };
}
