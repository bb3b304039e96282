// The alignment's part of a scene. `slots` and `rows` are [first, stop].

const MOST_MERGED = 4; // Cells to a pixel. Past this they are sampled.
const MOST_SPECKS = 10_000; // Events to mark in an overview.

function paintCells(pen, scene, slots, rows) {
  if (slots[0] === slots[1] || rows[0] === rows[1]) return;
  paintShades(pen, scene, slots, rows);
  paintLetters(pen, scene, slots, rows);
  paintEvents(pen, scene, slots, rows);
  const { cursor, cellWidth, cellHeight } = scene;
  if (
    cursor &&
    scene.hasRow(cursor.node) &&
    scene.columns[scene.slotOf(cursor.column)] === cursor.column
  ) {
    const [x, y] = [scene.x(scene.slotOf(cursor.column)), scene.y(scene.places[cursor.node])];
    pen.shape(box(x, y, cellWidth, cellHeight), { stroke: COLOURS.accent, width: 2 });
  }
}

// One pixel a cell, scaled up. Below that size, rows are sampled and columns are averaged.
function paintShades(pen, scene, [first, stop], [firstRow, stopRow]) {
  const { family, nodes, columns, shade } = scene;
  const [slots, rows] = [stop - first, stopRow - firstRow];
  const [width, height] = [slots * scene.cellWidth, rows * scene.cellHeight];
  const [across, down] = [Math.min(slots, Math.ceil(width)), Math.min(rows, Math.ceil(height))];
  const samples = Math.min(slots, MOST_MERGED * across);
  const image = new ImageData(across, down);
  const pixels = new Int32Array(image.data.buffer).fill(WHITE);
  const merged = new Int32Array(across);
  for (let y = 0; y < down; y++) {
    // Leaves and ancestors alternate, so sampling them alike or shading them apart makes stripes.
    const [from, to] = [y, y + 1].map((line) => firstRow + Math.floor((line * rows) / down));
    const n = nodes.subarray(from, to).find((m) => !family.isLeaf(m)) ?? nodes[from];
    const isLeaf = family.isLeaf(n) && (scene.cellHeight >= 4 || !scene.withAncestors);
    const [letters, doubts] = [family.row(n), family.doubts(n)];
    merged.fill(0);
    for (let i = 0; i < samples; i++) {
      const c = columns[first + Math.floor((i * slots) / samples)];
      const at = doubts.get(c);
      if (letters[c] === GAP && at === undefined) continue;
      const x = Math.floor((i * across) / samples);
      pixels[y * across + x] = blend(
        shade(isLeaf, letters[c], at),
        pixels[y * across + x],
        1 - 1 / ++merged[x],
      );
    }
  }
  pen.pixels(image, scene.x(first), scene.y(firstRow), width, height);
}

function paintLetters(pen, scene, [first, stop], [firstRow, stopRow]) {
  const { family, columns, spelling, cellWidth, cellHeight } = scene;
  const size = Math.min((11.5 * cellWidth) / scene.fullCellWidth, 0.75 * cellHeight);
  if (size < 7) return;
  let [gaps, hidden] = ["", ""];
  for (let row = firstRow; row < stopRow; row++) {
    const [n, y] = [scene.nodes[row], scene.y(row + 0.5)];
    const [letters, items] = [family.row(n), []];
    for (let slot = first; slot <= stop; slot++) {
      const skipped = letters.subarray((columns[slot - 1] ?? -1) + 1, columns[slot]);
      if (skipped.some((byte) => byte !== GAP && byte !== MISSING)) {
        hidden += box(scene.x(slot) - 1, scene.y(row) + 1, 2, cellHeight - 2);
      }
      if (slot === stop) break;
      const [byte, x] = [letters[columns[slot]], scene.x(slot + 0.5)];
      if (byte === GAP) gaps += box(x - 2, Math.round(y), 4, 1);
      else items.push([spelling.textAt(n, letters, columns[slot]), x]);
    }
    const fill = family.isLeaf(n) ? COLOURS.ink : "#44546f";
    pen.texts(items, y + 0.36 * size, { size, face: MONO, align: "center", fill });
  }
  pen.shape(gaps, { fill: COLOURS.gap });
  pen.shape(hidden, { fill: COLOURS.accent });
}

// A box in the row of the node that the event's branch leads to, if that has a row.
function paintEvents(pen, scene, [first, stop], [firstRow, stopRow]) {
  const { family, event: chosen, cellWidth, cellHeight } = scene;
  const outline = (event, y, height) => {
    const [from, to] = [event.first, event.last + 1].map((column) => scene.slotOf(column));
    if (from === to || to <= first || from >= stop) return "";
    const width = Math.max(0.5, Math.round((to - from) * cellWidth) - 1);
    return box(
      Math.round(scene.x(from)) + 0.5,
      Math.round(y) + 0.5,
      width,
      Math.max(0.5, Math.round(height) - 1),
    );
  };
  const inRow = (event) => outline(event, scene.y(scene.places[event.node]), cellHeight);
  const paths = { insertion: "", deletion: "" };
  // In thin rows a box hides its cells, and is worth that only where they are too narrow to see.
  const isBoxed = cellHeight >= 2 || (cellWidth < 1 && family.events.length <= MOST_SPECKS);
  for (let row = firstRow; row < stopRow && isBoxed; row++) {
    for (const event of family.eventsOf(scene.nodes[row])) paths[event.kind] += inRow(event);
  }
  for (const [kind, path] of Object.entries(paths)) pen.shape(path, { stroke: COLOURS[kind] });
  if (!chosen) return;
  const band = outline(chosen, scene.y(firstRow), (stopRow - firstRow) * cellHeight);
  pen.shape(band, { fill: COLOURS.accent, opacity: 0.1 });
  if (scene.hasRow(chosen.node))
    pen.shape(inRow(chosen), { stroke: COLOURS[chosen.kind], width: 3 });
}
