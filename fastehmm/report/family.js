// The data, as _pack.pyx wrote it. Trees are walked by index, in preorder, with no recursion.

const byId = (id) => document.getElementById(id);
const letter = String.fromCharCode;
const [GAP, MISSING, SKIP, ENTRY] = [45, 63, 128, 5];

async function inflate(id) {
  const element = byId(id);
  const pieces = element.textContent.split("\n").map((line) => {
    const text = atob(line);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
  });
  element.remove();
  const stream = new Blob(pieces).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class Family {
  constructor(description, bytes) {
    Object.assign(this, description, { bytes, starts: [0] });
    this.sizes.forEach((size, i) => this.starts.push(this.starts[i] + size));
    this.children = this.parents.map(() => []);
    this.parents.forEach((parent, n) => n && this.children[parent].push(n));
    this.eventsOf = this.parents.map(() => []);
    this.events = this.events.map(([node, inserts, first, last, length, probability, nearby]) => {
      const kind = inserts ? "insertion" : "deletion";
      const event = { node, kind, first, last, length, probability, nearby };
      this.eventsOf[node].push(event);
      return event;
    });
    this.depths = [];
    const step = this.lengths.some((length) => length > 0) ? 0 : 1;
    this.parents.forEach((parent, n) => {
      this.depths.push(n && this.depths[parent] + this.lengths[n] + step);
    });
    this.height = this.depths.reduce((a, b) => Math.max(a, b)) || 1;
    this.hasLengths = !step;
  }

  isLeaf(n) {
    return !this.children[n].length;
  }

  hasMissing(n) {
    return this.bytes.subarray(this.starts[2 * n], this.starts[2 * n + 1]).includes(MISSING);
  }

  // Node n from column `first` to before `stop`: letters, and where each entry is, or -1.
  row(n, first, stop) {
    const { bytes, starts } = this;
    const letters = new Uint8Array(Math.max(0, stop - first)).fill(GAP);
    const entries = new Int32Array(letters.length).fill(-1);
    for (let at = starts[2 * n], c = 0; at < starts[2 * n + 1] && c < stop; ) {
      const byte = bytes[at++];
      if (byte >= SKIP) c += byte - SKIP + 1;
      else {
        for (const end = c + (byte === MISSING ? bytes[at++] : 1); c < end; c++) {
          if (c >= first && c < stop) letters[c - first] = byte;
        }
      }
    }
    for (let at = starts[2 * n + 1], c = 0; at < starts[2 * n + 2] && c < stop; ) {
      if (bytes[at] >= SKIP) c += bytes[at++] - SKIP + 1;
      else {
        if (c >= first) entries[c - first] = at;
        at += ENTRY;
        c++;
      }
    }
    return { letters, entries };
  }

  residuesOf({ node, kind, first, last }) {
    const holder = kind === "insertion" ? node : this.parents[node];
    const { letters } = this.row(holder, first, last + 1);
    const residues = letters.filter((byte) => byte !== GAP && byte !== MISSING);
    return letter(...residues.subarray(0, 40)) + (residues.length > 40 ? "…" : "");
  }

  // The node of each row, and each node's height in rows. An ancestor sits amid its children.
  layout(withAncestors) {
    const { children, parents } = this;
    const own = (n) => (withAncestors || this.isLeaf(n) ? 1 : 0);
    const spans = parents.map((_, n) => own(n));
    for (let n = parents.length - 1; n > 0; n--) spans[parents[n]] += spans[n];
    const tops = new Int32Array(parents.length);
    const places = new Float64Array(parents.length);
    const nodes = new Int32Array(spans[0]);
    children.forEach((below, n) => {
      let row = (places[n] = tops[n]);
      below.forEach((child, i) => {
        if (own(n) && i === below.length >> 1) places[n] = row++;
        tops[child] = row;
        row += spans[child];
      });
      if (own(n)) nodes[places[n]] = n;
    });
    for (let n = parents.length - 1; n >= 0; n--) {
      if (!own(n)) places[n] = (places[children[n][0]] + places[children[n].at(-1)]) / 2;
    }
    return { nodes, places };
  }
}
