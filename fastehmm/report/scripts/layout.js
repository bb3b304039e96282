// Which rows and columns are shown, and in what order.

// The node of each row; and for each node its height in rows, and its subtree's first row and
// number of rows. An ancestor sits amid its children.
function layOutRows(family, withAncestors) {
  const { parents } = family;
  const own = (n) => (withAncestors || family.isLeaf(n) ? 1 : 0);
  const spans = parents.map((_, n) => own(n));
  for (let n = parents.length - 1; n > 0; n--) spans[parents[n]] += spans[n];
  const tops = new Int32Array(parents.length);
  const places = new Float64Array(parents.length);
  const nodes = new Int32Array(spans[0]);
  for (let n = 0; n < parents.length; n++) {
    let row = (places[n] = tops[n]);
    family.children(n).forEach((child, i, all) => {
      if (own(n) && i === all.length >> 1) places[n] = row++;
      tops[child] = row;
      row += spans[child];
    });
    if (own(n)) nodes[places[n]] = n;
  }
  for (let n = parents.length - 1; n >= 0; n--) {
    if (!own(n)) places[n] = (places[n + 1] + places[family.children(n).at(-1)]) / 2;
  }
  return { nodes, places, tops, spans };
}

// Each node's depth, and that of its farthest leaf. Without lengths, the leaves are level.
function layOutDepths({ parents, lengths }, withLengths) {
  const [depths, below] = [new Float64Array(parents.length), new Float64Array(parents.length)];
  for (let n = parents.length - 1; n > 0; n--) {
    below[parents[n]] = Math.max(below[parents[n]], below[n] + (withLengths ? lengths[n] : 1));
  }
  for (let n = 1; n < parents.length; n++) {
    depths[n] = withLengths ? depths[parents[n]] + lengths[n] : below[0] - below[n];
  }
  return { depths, reaches: depths.map((depth, n) => depth + below[n]), treeHeight: below[0] || 1 };
}

// The columns that `least` percent of the leaves fill, and those `wanted`.
function layOutColumns(family, least, wanted = []) {
  const isShown = family.occupancy.map((share) => share >= least);
  for (const c of wanted) isShown[c] = true;
  return Int32Array.from(isShown.keys()).filter((c) => isShown[c]);
}

// Where to open: the first `room` columns that these nodes fill nearly as well as any, and the
// share of those cells that have residues.
function firstFilled(family, nodes, columns, room) {
  const filled = new Float64Array(columns.length);
  for (const n of nodes) {
    const letters = family.row(n);
    columns.forEach((c, i) => {
      if (letters[c] !== GAP && letters[c] !== MISSING) filled[i] += 1 / nodes.length;
    });
  }
  const size = clamp(room, 1, columns.length);
  const before = [0];
  filled.forEach((share, i) => before.push(before[i] + share));
  const shares = before.slice(size).map((total, i) => (total - before[i]) / size);
  const best = shares.reduce((a, b) => Math.max(a, b), 0);
  let start = shares.findIndex((share) => share >= 0.75 * best);
  while (start > 0 && start + 1 < shares.length && filled[start] < best / 2) start++;
  return columns.length ? { start, share: shares[start] } : { start: 0, share: 0 };
}
