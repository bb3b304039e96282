// The tree beside the alignment, on a canvas that draws only what is in view.

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const [CELL_WIDTH, CELL_HEIGHT, LARGEST_ZOOM] = [11, 16, 1.5];
const [RULER, TRACK, MARK, ROOT_STUB] = [26, 30, 8, 18];
const SANS = getComputedStyle(document.body).fontFamily;
const MONO = "ui-monospace, Menlo, Consolas, monospace";

// The least of 1, 2 or 5 times a power of ten that is at least `value`.
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= value * (1 - 1e-9));
}

class Viewer {
  constructor(family) {
    this.family = family;
    this.scroller = byId("scroller");
    this.canvas = byId("canvas");
    this.pen = this.canvas.getContext("2d");
    this.cells = document.createElement("canvas");
    this.colours = Object.fromEntries(
      ["ink", "faint", "rule", "accent", "insertion", "deletion"].map((name) => [name, colour(name)]),
    );
    this.top = RULER + (family.confidence ? TRACK : 0);
    this.scale = 1;
    this.chosen = null; // An event, or just { node }.
    this.matches = new Set();
    this.marks = [];
    this.pen.font = `12px ${SANS}`;
    const longest = family.names.reduce((a, b) => (b.length > a.length ? b : a));
    this.nameWidth = clamp(this.pen.measureText(longest).width + 20, 60, 220);
    this.recolour();
    this.arrange();
  }

  recolour() {
    const colouring = byId("colouring").value;
    this.shade = shader(this.family, colouring);
    for (const item of document.querySelectorAll("[data-for]")) {
      item.hidden = !item.dataset.for.includes(colouring);
    }
  }

  arrange() {
    const middle = this.nodes && this.nodeAt((this.top + this.height) / 2);
    Object.assign(this, this.family.layout(byId("ancestors").checked));
    this.resize();
    if (middle !== undefined) this.centre(this.places[middle]);
  }

  resize() {
    const { scroller, canvas, family } = this;
    const wanted = this.top + this.nodes.length * CELL_HEIGHT * Math.max(1, this.scale) + 20;
    scroller.style.height = `${Math.min(wanted, Math.max(320, innerHeight - 230))}px`;
    this.treeWidth = Math.round((scroller.offsetWidth * byId("tree-width").value) / 100) + ROOT_STUB;
    this.left = Math.round(this.treeWidth + Math.min(this.nameWidth, scroller.offsetWidth / 4));
    // Zooming out stops in each direction once everything fits, with room for a scroll bar.
    const across = Math.max(1, scroller.offsetWidth - this.left - 18) / (family.columns || 1);
    const down = (scroller.offsetHeight - this.top - 18) / this.nodes.length;
    this.smallest = Math.min(1, across / CELL_WIDTH, down / CELL_HEIGHT);
    this.scale = clamp(this.scale, this.smallest, LARGEST_ZOOM);
    this.cellWidth = Math.max(CELL_WIDTH * this.scale, Math.min(across, CELL_WIDTH));
    this.cellHeight = Math.max(CELL_HEIGHT * this.scale, Math.min(down, CELL_HEIGHT));
    byId("zoom").value = Math.log(this.scale / this.smallest) / Math.log(LARGEST_ZOOM / this.smallest);
    byId("fit").textContent = this.scale > this.smallest ? "Show all" : "Full size";
    byId("fit").disabled = this.scale === 1 && this.smallest === 1;
    canvas.style.width = canvas.style.height = 0; // Or its old size would hold scroll bars open.
    byId("extent").style.width = `${this.left + family.columns * this.cellWidth}px`;
    byId("extent").style.height = `${this.top + this.nodes.length * this.cellHeight}px`;
    [this.width, this.height] = [scroller.clientWidth, scroller.clientHeight];
    Object.assign(canvas.style, { width: `${this.width}px`, height: `${this.height}px` });
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.redraw();
  }

  // The point (x, y) of the canvas keeps its cell.
  zoom(scale, x = (this.left + this.width) / 2, y = (this.top + this.height) / 2) {
    const [column, row] = [this.columnAt(x), this.rowAt(y)];
    this.scale = scale;
    this.resize();
    this.scroller.scrollLeft = column * this.cellWidth + this.left - x;
    this.scroller.scrollTop = row * this.cellHeight + this.top - y;
  }

  centre(row, column) {
    this.scroller.scrollTop = (row + 0.5) * this.cellHeight - (this.height - this.top) / 2;
    if (column !== undefined) {
      this.scroller.scrollLeft = column * this.cellWidth - (this.width - this.left) / 2;
    }
  }

  // Bring a node or an event into view. A row that is in view already stays where it is.
  show(chosen) {
    const { node, first, last } = (this.chosen = chosen);
    const y = this.y(this.places[node] + 0.5);
    const stays = y >= this.top + CELL_HEIGHT / 2 && y <= this.height - CELL_HEIGHT / 2;
    if (!this.family.isLeaf(node) && !byId("ancestors").checked) {
      byId("ancestors").checked = true;
      this.arrange();
    }
    if (this.scale < 0.7) this.zoom(1);
    const reach = (this.width - this.left) / this.cellWidth / 2 - 2;
    const middle = first === undefined ? first : Math.min((first + last + 1) / 2, first + reach);
    this.centre(this.places[node], middle);
    if (stays) this.scroller.scrollTop += this.y(this.places[node] + 0.5) - y;
    this.redraw();
  }

  columnAt(x) { return (x - this.left + this.scroller.scrollLeft) / this.cellWidth; }
  rowAt(y) { return (y - this.top + this.scroller.scrollTop) / this.cellHeight; }
  nodeAt(y) { return this.nodes[Math.floor(this.rowAt(y))]; }
  x(column) { return this.left + column * this.cellWidth - this.scroller.scrollLeft; }
  y(row) { return this.top + row * this.cellHeight - this.scroller.scrollTop; }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    const { pen, left, top, width, height, family } = this;
    const span = (from, to, limit) => [Math.floor(from), Math.ceil(to)].map((v) => clamp(v, 0, limit));
    const columns = span(this.columnAt(left), this.columnAt(width), family.columns);
    const rows = span(this.rowAt(top), this.rowAt(height), this.nodes.length);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.textBaseline = "middle";
    this.within(left, top, width, height, () => {
      this.drawCells(...columns, ...rows);
      this.drawLetters(...columns, ...rows);
      this.drawEvents(...rows);
    });
    this.within(0, top, left, height, () => {
      this.drawNames(...rows);
      this.drawTree();
    });
    this.within(left, 0, width, top, () => this.drawRuler(...columns));
    this.within(0, 0, left, top, () => this.drawScale());
    pen.fillStyle = this.colours.rule;
    pen.fillRect(0, top - 1, width, 1);
    pen.fillRect(left - 1, 0, 1, height);
  }

  within(left, top, right, bottom, draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(left, top, right - left, bottom - top);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  // One pixel a cell, scaled up. Below that size, rows are sampled and columns are averaged.
  drawCells(first, stop, firstRow, stopRow) {
    const [columns, rows] = [stop - first, stopRow - firstRow];
    if (!columns || !rows) return;
    const [width, height] = [columns * this.cellWidth, rows * this.cellHeight];
    const across = Math.min(columns, Math.ceil(width));
    const down = Math.min(rows, Math.ceil(height));
    const image = new ImageData(across, down);
    const pixels = new Int32Array(image.data.buffer).fill(WHITE);
    const merged = new Int32Array(across);
    for (let y = 0; y < down; y++) {
      // Leaves and ancestors alternate, so sampling them alike or shading them apart makes stripes.
      const [from, to] = [y, y + 1].map((line) => firstRow + Math.floor((line * rows) / down));
      const n = this.nodes.subarray(from, to).find((m) => !this.family.isLeaf(m)) ?? this.nodes[from];
      const isLeaf = this.family.isLeaf(n) && this.cellHeight >= 4;
      const { letters, entries } = this.family.row(n, first, stop);
      merged.fill(0);
      for (let c = 0; c < columns; c++) {
        if (letters[c] === GAP && entries[c] < 0) continue;
        const x = Math.floor((c * across) / columns);
        const shade = this.shade(isLeaf, letters[c], entries[c]);
        pixels[y * across + x] = blend(shade, pixels[y * across + x], 1 - 1 / ++merged[x]);
      }
    }
    Object.assign(this.cells, { width: across, height: down });
    this.cells.getContext("2d").putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(this.cells, this.x(first), this.y(firstRow), width, height);
  }

  drawLetters(first, stop, firstRow, stopRow) {
    const { pen, family } = this;
    const size = Math.min(this.cellWidth * 1.05, this.cellHeight * 0.75);
    if (size < 7) return;
    pen.font = `${size}px ${MONO}`;
    pen.textAlign = "center";
    const xs = Array.from({ length: stop - first }, (_, c) => this.x(first + c + 0.5));
    for (let row = firstRow; row < stopRow; row++) {
      const [n, y] = [this.nodes[row], this.y(row + 0.5)];
      const { letters } = family.row(n, first, stop);
      pen.fillStyle = "#c3cad4";
      letters.forEach((byte, c) => byte === GAP && pen.fillRect(xs[c] - 2, Math.round(y), 4, 1));
      pen.fillStyle = family.isLeaf(n) ? this.colours.ink : "#44546f";
      letters.forEach((byte, c) => byte !== GAP && pen.fillText(letter(byte), xs[c], y + 1));
    }
  }

  drawEvents(firstRow, stopRow) {
    const { pen, chosen } = this;
    const box = ({ node, first, last }) => [
      Math.round(this.x(first)) + 0.5,
      Math.round(this.y(this.places[node])) + 0.5,
      Math.max(0.5, Math.round((last + 1 - first) * this.cellWidth) - 1),
      Math.max(0.5, Math.round(this.cellHeight) - 1),
    ];
    for (let row = firstRow; row < stopRow && this.cellHeight >= 2; row++) {
      for (const event of this.family.eventsOf[this.nodes[row]]) {
        pen.strokeStyle = this.colours[event.kind];
        pen.strokeRect(...box(event));
      }
    }
    if (chosen?.kind) {
      const [x, y, width, height] = box(chosen);
      pen.fillStyle = `${this.colours.accent}18`;
      pen.fillRect(x, 0, width, this.y(this.nodes.length));
      pen.strokeStyle = this.colours[chosen.kind];
      pen.lineWidth = 3;
      pen.strokeRect(x, y, width, height);
    }
  }

  treeX(n) {
    return ROOT_STUB + (this.family.depths[n] / this.family.height) * (this.treeWidth - ROOT_STUB - 6);
  }

  drawNames(firstRow, stopRow) {
    const { pen, family, colours, cellHeight } = this;
    const room = this.left - this.treeWidth - 10;
    for (let row = firstRow; row < stopRow; row++) {
      const n = this.nodes[row];
      if (n === this.chosen?.node || this.matches.has(n)) {
        pen.fillStyle = n === this.chosen?.node ? "#cfdffd" : "#fef6d3";
        pen.fillRect(0, this.y(row), this.left, Math.max(cellHeight, 2));
      }
      if (cellHeight < 8) continue;
      const y = Math.floor(this.y(row + 0.5));
      pen.fillStyle = "#1f293714";
      pen.fillRect(this.treeX(n), y, this.treeWidth - this.treeX(n), 1);
      pen.font = `${family.isLeaf(n) ? "" : "italic "}${Math.min(12, cellHeight - 1)}px ${SANS}`;
      pen.fillStyle = family.isLeaf(n) ? colours.ink : colours.faint;
      let name = family.names[n];
      for (let kept = Math.min(name.length, 80); kept && pen.measureText(name).width > room; ) {
        name = `${name.slice(0, --kept)}…`;
      }
      pen.fillText(name, this.treeWidth + 4, y + 1);
    }
  }

  drawTree() {
    const { pen, family, places, top, height, cellHeight } = this;
    const offset = this.y(0.5);
    const y = (n) => Math.floor(offset + places[n] * cellHeight) + 0.5;
    const x = (n) => (n < 0 ? 4 : Math.floor(this.treeX(n)) + 0.5);
    const visible = [];
    pen.beginPath();
    family.parents.forEach((parent, n) => {
      const [from, to] = [y(Math.max(parent, 0)), y(n)].map((v) => clamp(v, top - 20, height + 20));
      const isVisible = to > top - 20 && to < height + 20;
      if (from === to && !isVisible) return;
      pen.moveTo(x(parent), from);
      pen.lineTo(x(parent), to);
      pen.lineTo(x(n), to);
      if (isVisible) visible.push(n);
    });
    pen.strokeStyle = cellHeight < 2 ? "#8590a2" : "#566176";
    pen.stroke();
    this.marks = [];
    for (const n of visible) {
      if (!family.isLeaf(n) && cellHeight >= 8) {
        pen.fillStyle = "#566176";
        pen.beginPath();
        pen.arc(x(n), y(n), 2, 0, 2 * Math.PI);
        pen.fill();
      }
      for (const kind of ["insertion", "deletion"]) {
        const events = family.eventsOf[n].filter((event) => event.kind === kind);
        this.drawMarks(events, x(family.parents[n]), x(n), y(n));
      }
    }
  }

  // Insertions stand on the branch and deletions hang from it. On a short one, they share marks.
  drawMarks(events, from, to, branch) {
    const { pen } = this;
    const size = clamp(2 + Math.sqrt(2 * this.cellHeight), 2, 7);
    const y = branch < this.top ? branch : Math.max(branch, this.top + size); // Clear of the ruler.
    const marks = Math.min(events.length, Math.max(1, Math.floor((to - from - 2) / MARK)));
    for (let i = 0; i < marks; i++) {
      const group = events.slice((i * events.length) / marks, ((i + 1) * events.length) / marks);
      const x = (from + to) / 2 + (i - (marks - 1) / 2) * MARK;
      const tip = group[0].kind === "insertion" ? -size : size;
      pen.fillStyle = this.colours[group.includes(this.chosen) ? "accent" : group[0].kind];
      pen.globalAlpha = 0.35 + 0.0065 * group.reduce((most, e) => Math.max(most, e.probability), 0);
      pen.beginPath();
      pen.moveTo(x - size * 0.55, y);
      pen.lineTo(x + size * 0.55, y);
      pen.lineTo(x, y + tip);
      pen.fill();
      this.marks.push({ x, y: y + tip / 2, events: group });
    }
    pen.globalAlpha = 1;
  }

  drawRuler(first, stop) {
    const { pen, cellWidth, top } = this;
    pen.font = `11px ${SANS}`;
    pen.textAlign = "center";
    pen.fillStyle = this.colours.faint;
    const step = Math.max(1, roundedUp(50 / cellWidth));
    for (let number = Math.ceil((first + 1) / step) * step; number <= stop; number += step) {
      const [x, half] = [this.x(number - 0.5), pen.measureText(count(number)).width / 2];
      pen.fillText(count(number), clamp(x, this.left + half + 1, this.width - half - 1), 12);
      pen.fillRect(Math.floor(x), RULER - 6, 1, 5);
    }
    const merged = Math.ceil(1 / cellWidth);
    this.family.confidence?.toReversed().forEach((values, layer) => {
      pen.fillStyle = colour(["pairs", "whole"][layer]);
      for (let c = first; c < stop; c += merged) {
        const known = values.slice(c, c + merged).filter((value) => value >= 0);
        const height = (known.reduce((a, b) => a + b, 0) / (known.length || 1) / 100) * (TRACK - 4);
        const [from, to] = [c, c + merged].map((column) => Math.round(this.x(column)));
        pen.fillRect(from, top - 1 - height, to - from - (cellWidth > 4), height);
      }
    });
  }

  drawScale() {
    const { pen, family } = this;
    pen.font = `11px ${SANS}`;
    pen.fillStyle = this.colours.faint;
    if (family.hasLengths) {
      const length = roundedUp(family.height / 8);
      const width = (length / family.height) * (this.treeWidth - ROOT_STUB - 6);
      pen.fillRect(ROOT_STUB, 12, width, 1);
      pen.fillText(`${+length.toPrecision(1)} substitutions per site`, ROOT_STUB + width + 6, 13);
    }
    pen.textAlign = "right";
    if (family.confidence) pen.fillText("Column confidence", this.left - 8, RULER + TRACK / 2);
  }

  // What lies at a point of the canvas: its description, and what a click there chooses.
  find(x, y) {
    const { family } = this;
    const [n, c] = [this.nodeAt(y), Math.floor(this.columnAt(x))];
    if (x >= this.left && c >= family.columns) return {};
    if (y < this.top) return x >= this.left && family.confidence ? { text: describeColumn(family, c) } : {};
    if (x >= this.left) return n === undefined ? {} : { text: describeCell(family, n, c) };
    const distance = (mark) => Math.hypot(mark.x - x, mark.y - y);
    const [mark] = this.marks.filter((m) => distance(m) < 7).sort((a, b) => distance(a) - distance(b));
    if (!mark) return n === undefined ? {} : { text: describeNode(family, n) };
    const { events } = mark;
    return {
      text: `Branch to ${family.names[events[0].node]}\n${describeEvents(family, events)}`,
      choice: events[(events.indexOf(this.chosen) + 1) % events.length],
    };
  }
}
