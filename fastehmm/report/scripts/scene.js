// What is shown, and where: the tree, the names and the cells side by side, under the ruler.

const [CELL_HEIGHT, RULER, TRACK, ROOT_STUB, TICK_BOX] = [16, 26, 30, 18, 16];

// Its maker sets: colouring, spelling, shade, withAncestors, withLengths, and the layouts;
// treeWidth and left, where the names and the cells start; width, height, cellWidth, cellHeight.
class Scene {
  scrollX = 0;
  scrollY = 0;
  tickBox = 0; // The room before a name for its tick box.
  node = null; // The chosen one, whose sequence and sites are offered.
  event = null;
  cursor = null; // { node, column }
  picked = new Set(); // Leaves.
  lineage = new Set(); // The branches from those to their common ancestor.
  matches = new Set();

  constructor(family) {
    this.family = family;
    this.tracks = tracksOf(family);
    this.top = RULER + TRACK * this.tracks.length;
    const longest = family.names.toSorted((a, b) => b.length - a.length).slice(0, 200);
    this.longestName = Math.ceil(Math.max(...longest.map((name) => textWidth(name)))) + 14;
  }

  get fullCellWidth() {
    return 4 + 7 * this.spelling.longest + 2 * (this.spelling.longest > 1);
  }

  // A scene for a figure: without the user's marks, and with whole names.
  forFigure(changes) {
    const plain = { node: null, event: null, cursor: null, tickBox: 0 };
    for (const key of ["picked", "lineage", "matches"]) plain[key] = new Set();
    const scene = Object.assign(Object.create(this), plain, changes);
    scene.left =
      changes.left ?? scene.treeWidth + (scene.cellHeight < SMALLEST_NAME ? 8 : this.longestName);
    return scene;
  }

  // A slot is a place among the columns that are shown.
  slotAt(x) {
    return (x - this.left + this.scrollX) / this.cellWidth;
  }
  slotOf(column) {
    return rank(this.columns, column);
  }
  rowAt(y) {
    return (y - this.top + this.scrollY) / this.cellHeight;
  }
  nodeAt(y) {
    return this.nodes[Math.floor(this.rowAt(y))];
  }
  hasRow(n) {
    return this.withAncestors || this.family.isLeaf(n);
  }
  x(slot) {
    return this.left + slot * this.cellWidth - this.scrollX;
  }
  y(row) {
    return this.top + row * this.cellHeight - this.scrollY;
  }
  treeX(depth) {
    return ROOT_STUB + (depth / this.treeHeight) * (this.treeWidth - ROOT_STUB - 6);
  }

  // Returns what a pointer can find in the tree.
  paint(pen) {
    const { left, top, width, height } = this;
    const span = (from, to, limit) =>
      [Math.floor(from + 1e-6), Math.ceil(to - 1e-6)].map((v) => clamp(v, 0, limit));
    const slots = span(this.slotAt(left), this.slotAt(width), this.columns.length);
    const rows = span(this.rowAt(top), this.rowAt(height), this.nodes.length);
    const targets = [];
    pen.within(left, top, width - left, height - top, () => paintCells(pen, this, slots, rows));
    pen.within(0, top, left, height - top, () => {
      paintNames(pen, this, rows);
      paintTree(pen, this, targets);
    });
    pen.within(left, 0, width - left, top, () => paintTracks(pen, this, slots));
    paintCorner(pen, this);
    pen.shape(box(0, top - 1, width, 1) + box(left - 1, 0, 1, height), { fill: COLOURS.rule });
    return targets;
  }
}
