// Moving through the graph by its edges. Each move returns the block to select, if there is one.

class Walk {
  #path = []; // the blocks that were left by following an edge, for finding the way back

  /** Take the likeliest edge. At the end of a trip round a loop, that leads to its header again. */
  down(block, view) {
    const probability = ({ probabilities }) => (probabilities[view] ?? probabilities.at(-1))?.[0] ?? 0;
    const edges = block.successors.filter((edge) => edge.block && edge.block !== block);
    if (edges.length) this.#path.push(block);
    return maxBy(edges, probability)?.block;
  }

  up(block) {
    const predecessor = this.#cameFrom(block);
    if (this.#path.pop() !== predecessor) this.#path = [];
    return predecessor;
  }

  /** Move to another successor of the branch that led here. `sort` puts them from left to right. */
  across(block, step, sort) {
    const branch = this.#cameFrom(block);
    if (!branch) return undefined;
    if (this.#path.at(-1) !== branch) this.#path.push(branch);
    return cycle(sort(branch.successors.flatMap((edge) => edge.block ?? [])), block, step);
  }

  #cameFrom(block) {
    const last = this.#path.at(-1);
    return block.predecessors.includes(last) ? last : block.predecessors.find((other) => other !== block);
  }
}
