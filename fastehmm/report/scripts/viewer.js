// The scene on the screen, on a canvas that draws only what is in view.

const [LARGEST_ZOOM, SCROLL_BAR, LEAST_PART] = [1.5, 18, 36];

class Viewer extends Scene {
  scroller = byId("scroller");
  canvas = byId("canvas");
  scale = 1;
  tickBox = TICK_BOX;
  node = 0;
  targets = [];
  listeners = []; // Called when the chosen node, the cursor or the spelling changes.

  // Follow the controls. The cell at the top left stays there.
  arrange() {
    const { family, event, cursor } = this;
    const corner = this.nodes && [
      this.nodeAt(this.top + 1),
      this.columns[Math.round(this.slotAt(this.left))],
    ];
    const withAncestors = byId("ancestors").checked;
    if (withAncestors !== this.withAncestors)
      Object.assign(this, { withAncestors }, layOutRows(family, withAncestors));
    this.withLengths = byId("lengths").checked;
    Object.assign(this, layOutDepths(family, this.withLengths));
    this.colouring = byId("colouring").value;
    this.spelling = new Spelling(family, byId("translated").checked);
    this.shade = shader(this.spelling, this.colouring);
    const wanted = [
      ...(event ? family.residuesOf(event).columns : []),
      ...(cursor ? [cursor.column] : []),
    ];
    this.columns = layOutColumns(family, +byId("columns").value, wanted);
    showLegend(this);
    this.resize();
    if (corner)
      this.scrollTo(
        this.slotOf(corner[1]) * this.cellWidth,
        this.places[corner[0]] * this.cellHeight,
      );
  }

  resize() {
    const { scroller, canvas, columns, nodes, fullCellWidth } = this;
    const wanted = this.top + nodes.length * CELL_HEIGHT * Math.max(1, this.scale) + 20;
    scroller.style.height = `${Math.min(wanted, Math.max(320, innerHeight - 300))}px`;
    const room = scroller.offsetWidth;
    const names = this.askedNameWidth ?? Math.min(this.longestName + TICK_BOX, 0.32 * room);
    const tree = this.askedTreeWidth ?? (room < 600 ? 0.2 : 0.25) * room;
    this.treeWidth = Math.round(clamp(tree, LEAST_PART, room - 3 * LEAST_PART));
    this.left = Math.round(
      clamp(this.treeWidth + names, this.treeWidth + LEAST_PART, room - 2 * LEAST_PART),
    );
    byId("tree-edge").style.left = `${this.treeWidth}px`;
    byId("names-edge").style.left = `${this.left}px`;
    // Zooming out stops in each direction once everything fits.
    const across = Math.max(1, room - this.left - SCROLL_BAR) / (columns.length || 1);
    const down = (scroller.offsetHeight - this.top - SCROLL_BAR) / nodes.length;
    this.smallest = Math.min(1, across / fullCellWidth, down / CELL_HEIGHT);
    this.scale = clamp(this.scale, this.smallest, LARGEST_ZOOM);
    this.cellWidth = Math.max(fullCellWidth * this.scale, Math.min(across, fullCellWidth));
    this.cellHeight = Math.max(CELL_HEIGHT * this.scale, Math.min(down, CELL_HEIGHT));
    byId("zoom").value =
      Math.log(this.scale / this.smallest) / Math.log(LARGEST_ZOOM / this.smallest);
    byId("fit").textContent = this.scale > this.smallest ? "Show all" : "Full size";
    byId("fit").disabled = this.scale === 1 && this.smallest === 1;
    canvas.style.width = canvas.style.height = 0; // Or its old size would hold scroll bars open.
    byId("extent").style.width = `${this.left + columns.length * this.cellWidth}px`;
    byId("extent").style.height = `${this.top + nodes.length * this.cellHeight}px`;
    [this.width, this.height] = [scroller.clientWidth, scroller.clientHeight];
    Object.assign(canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.scrollTo(this.scrollX, this.scrollY);
  }

  scrollTo(x, y) {
    this.scroller.scrollTo(x, y);
    this.followScroller();
  }

  followScroller() {
    [this.scrollX, this.scrollY] = [this.scroller.scrollLeft, this.scroller.scrollTop];
    this.redraw();
  }

  // The point (x, y) of the canvas keeps its cell.
  zoom(scale, x = (this.left + this.width) / 2, y = (this.top + this.height) / 2) {
    const [slot, row] = [this.slotAt(x), this.rowAt(y)];
    this.scale = scale;
    this.resize();
    this.scrollTo(slot * this.cellWidth + this.left - x, row * this.cellHeight + this.top - y);
  }

  // Bring a node's row, and these columns, into view. What is in view already stays where it is,
  // and the rest comes to the middle or, if `isStep`, to the nearest edge.
  reveal(node, columns = [], isStep = false) {
    if (!this.hasRow(node) || columns.some((c) => this.columns[this.slotOf(c)] !== c)) {
      if (!this.family.isLeaf(node)) byId("ancestors").checked = true;
      this.arrange();
    }
    if (this.scale < 0.7) this.zoom(1);
    const moved = (scroll, from, to, room) => {
      if (scroll <= from + 1 && to - 1 <= scroll + room) return scroll;
      return Math.min(from, isStep ? clamp(scroll, to - room, from) : (from + to - room) / 2);
    };
    const [from, to] = [columns[0], columns.at(-1) + 1].map((c) => this.slotOf(c) * this.cellWidth);
    const y = this.places[node] * this.cellHeight;
    this.scrollTo(
      columns.length ? moved(this.scrollX, from, to, this.width - this.left) : this.scrollX,
      moved(this.scrollY, y, y + this.cellHeight, this.height - this.top),
    );
  }

  change(state) {
    Object.assign(this, state);
    for (const listener of this.listeners) listener();
    this.redraw();
  }

  showEvent(event) {
    this.change({ event, node: event.node, cursor: null });
    this.reveal(event.node, this.family.residuesOf(event).columns);
  }

  // These become the selected leaves, and their common ancestor the chosen node.
  pick(leaves) {
    const [picked, lineage] = [new Set(leaves), new Set()];
    const node = picked.size ? this.family.commonAncestor(picked) : this.node;
    for (let n of picked)
      for (; n !== node && !lineage.has(n); n = this.family.parents[n]) lineage.add(n);
    this.change({ picked, lineage, node, event: null });
  }

  toggle(leaf) {
    const picked = new Set(this.picked);
    if (!picked.delete(leaf)) picked.add(leaf);
    this.pick(picked);
  }

  choose(node) {
    this.node = node;
    this.pick(this.family.isLeaf(node) ? [node] : []);
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    this.targets = this.paint(new CanvasPen(this.canvas));
  }
}
