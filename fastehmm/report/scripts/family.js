// The data, as data.py and _pack.pyx wrote it. Trees are walked in preorder, with no recursion.

const [GAP, MISSING] = [45, 63];

async function inflate(id) {
  const holder = byId(id);
  const pieces = holder.textContent.split("\n").map((line) => {
    const text = atob(line);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
  });
  holder.remove();
  const stream = new Blob(pieces).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class Family {
  #letters;
  #node = -1; // Whose row #letters is.

  constructor({ sizes, stepsToParent, events, occupancy, ...description }, bytes) {
    Object.assign(this, description, { bytes, starts: new Uint32Array(sizes.length + 1) });
    sizes.forEach((size, i) => (this.starts[i + 1] = this.starts[i] + size));
    this.occupancy = occupancy.values.flatMap((share, i) =>
      Array(occupancy.lengths[i]).fill(share),
    );
    this.width = this.occupancy.length;
    this.#letters = new Uint8Array(this.width).fill(GAP);
    this.parents = Int32Array.from(stepsToParent, (steps, n) => n - steps);
    this.#findSubtrees();
    this.hasLengths = this.lengths.some((length, n) => n && length > 0);
    this.events = events.node.map((node, i) => ({
      node,
      kind: events.inserts[i] ? "insertion" : "deletion",
      first: events.first[i],
      last: events.first[i] + events.span[i],
      length: events.length[i],
      probability: events.probability[i],
      nearby: events.nearby[i],
    }));
    this.eventsByNode = Map.groupBy(this.events, (event) => event.node);
  }

  // Node n's subtree is n to before ends[n], and has leaves[n] leaves.
  #findSubtrees() {
    const { parents } = this;
    const [ends, leaves] = [parents.map((_, n) => n + 1), new Int32Array(parents.length)];
    for (let n = parents.length - 1; n > 0; n--) {
      ends[parents[n]] = Math.max(ends[parents[n]], ends[n]);
      leaves[parents[n]] += leaves[n] ||= 1;
    }
    leaves[0] ||= 1;
    Object.assign(this, { ends, leaves });
  }

  isLeaf(n) {
    return this.ends[n] === n + 1;
  }
  eventsOf(n) {
    return this.eventsByNode.get(n) ?? [];
  }

  children(n) {
    const children = [];
    for (let child = n + 1; child < this.ends[n]; child = this.ends[child]) children.push(child);
    return children;
  }

  commonAncestor(nodes) {
    let [n, last] = [Infinity, 0];
    for (const node of nodes) [n, last] = [Math.min(n, node), Math.max(last, node)];
    while (this.ends[n] <= last) n = this.parents[n];
    return n;
  }

  // `visit` gets each record's column and place in `bytes`, and returns its size.
  #records(part, visit) {
    const { bytes, starts } = this;
    for (let at = starts[part], c = 0; at < starts[part + 1]; c++) {
      for (let shift = 0, more = true; more; shift += 7) {
        c += (bytes[at] & 127) << shift;
        more = bytes[at++] > 127;
      }
      at += visit(c, at);
    }
  }

  // Node n's row as in history.fa. It is reached from the last one, along the branches between.
  savedRow(n) {
    const [letters, { bytes, parents }] = [this.#letters, this];
    const change = (c, at) => ((letters[c] ^= bytes[at]), 1);
    for (let [from, to] = [this.#node, n]; from !== to;) {
      this.#records(2 * Math.max(from, to), change);
      if (from > to) from = parents[from];
      else to = parents[to];
    }
    this.#node = n;
    return letters.slice();
  }

  // The same, with a leaf's missing ends marked.
  row(n) {
    const letters = this.savedRow(n);
    const [start, stop] = this.extents[n] ?? [0, this.width];
    for (const end of [letters.subarray(0, start), letters.subarray(stop)]) {
      for (let c = 0; c < end.length; c++) if (end[c] === GAP) end[c] = MISSING;
    }
    return letters;
  }

  // The node that has an event's residues, its row, and their columns.
  residuesOf({ node, kind, first, last }) {
    const holder = kind === "insertion" ? node : this.parents[node];
    const [letters, columns] = [this.savedRow(holder), []];
    for (let c = first; c <= last; c++) if (letters[c] !== GAP) columns.push(c);
    return { holder, letters, columns };
  }

  // Node n's cells that are in doubt: by column, the place to give to `doubt`.
  doubts(n) {
    const places = new Map();
    this.#records(2 * n + 1, (c, at) => (places.set(c, at), 2 + 2 * this.bytes[at + 1]));
    return places;
  }

  // Percentages: of a residue, and of each [letter, probability] if there is one, the row's first.
  doubt(at) {
    const { bytes } = this;
    const options = [];
    for (let i = 1; i <= bytes[at + 1]; i++)
      options.push([bytes[at + 2 * i], bytes[at + 2 * i + 1]]);
    return { presence: bytes[at], options };
  }
}
