// The tree's and the names' part of a scene.

const [SMALLEST_NAME, MARK] = [8, 8];

// A name that does not fit loses its middle, since the ends tell most names apart.
function shortened(name, room, style) {
  if (textWidth(name, style) <= room) return name;
  const letters = [...name];
  for (let kept = Math.min(letters.length, Math.floor(room / 3)); kept > 0; kept--) {
    const tail = Math.floor(kept / 3);
    const text = [...letters.slice(0, kept - tail), "…", ...letters.slice(letters.length - tail)];
    if (textWidth(text.join(""), style) <= room) return text.join("");
  }
  return "…";
}

function paintNames(pen, scene, [firstRow, stopRow]) {
  const { family, nodes, cellHeight, treeWidth, tickBox } = scene;
  for (const [marked, fill] of [
    [scene.matches, COLOURS.match],
    [new Set([scene.node]), COLOURS.chosen],
  ]) {
    let [path, below] = ["", -Infinity];
    for (let row = firstRow; row < stopRow && marked.size; row++) {
      if (!marked.has(nodes[row]) || scene.y(row + 0.5) < below) continue;
      path += box(0, scene.y(row), scene.left, Math.max(cellHeight, 2));
      below = scene.y(row) + Math.max(cellHeight, 2);
    }
    pen.shape(path, { fill });
  }
  if (cellHeight < SMALLEST_NAME) return;
  const size = Math.min(12, cellHeight - 1);
  for (let row = firstRow; row < stopRow; row++) {
    const [n, y] = [nodes[row], Math.floor(scene.y(row + 0.5))];
    const [isLeaf, x] = [family.isLeaf(n), scene.treeX(scene.depths[n])];
    pen.shape(box(x, y, treeWidth - x, 1), { fill: COLOURS.ink, opacity: 0.08 });
    if (isLeaf && tickBox) {
      const [side, fill] = [Math.round(size) - 3, scene.picked.has(n) ? COLOURS.accent : "#ffffff"];
      pen.shape(box(treeWidth + 4.5, y - (side >> 1) - 0.5, side, side), {
        fill,
        stroke: "#98a2b3",
      });
    }
    const style = { size, italic: !isLeaf, fill: isLeaf ? COLOURS.ink : COLOURS.faint };
    const name = shortened(family.names[n], scene.left - treeWidth - tickBox - 8, style);
    pen.texts([[name, treeWidth + tickBox + 4]], y + 0.36 * size, style);
  }
}

// Subtrees out of view are passed over, and one that is thinner than a pixel is a line.
// `targets` gets { x, y, node } for each ancestor's dot, and { x, y, events } for each mark.
function paintTree(pen, scene, targets) {
  const { family, places, depths, tops, spans, cellHeight } = scene;
  const { parents } = family;
  const [above, below] = [scene.top - 20, scene.height + 20];
  const x = (depth) => Math.floor(scene.treeX(depth)) + 0.5;
  const y = (n) => clamp(Math.floor(scene.y(places[n] + 0.5)) + 0.5, above, below);
  const start = (n) => (n ? x(depths[parents[n]]) : 4);
  const [lines, lineage, visible] = [new Set(), new Set(), []];
  for (let n = 0; n < parents.length;) {
    const [from, to] = [y(Math.max(parents[n], 0)), y(n)];
    const [isThin, isVisible] = [spans[n] * cellHeight < 1, above < to && to < below];
    if (isVisible || from !== to) {
      const line = `M${start(n)} ${from}V${to}H${isVisible ? x((isThin ? scene.reaches : depths)[n]) : start(n)}`;
      (scene.lineage.has(n) ? lineage : lines).add(line);
    }
    if (isVisible && !isThin) visible.push(n);
    const isOutside = scene.y(tops[n]) > below || scene.y(tops[n] + spans[n]) < above;
    n = isThin || isOutside ? family.ends[n] : n + 1;
  }
  pen.shape([...lines].join(""), { stroke: cellHeight < 2 ? "#8590a2" : COLOURS.branch });
  pen.shape([...lineage].join(""), { stroke: COLOURS.accent, width: 2 });
  for (const n of visible) {
    const [at, isChosen] = [{ x: x(depths[n]), y: y(n) }, n === scene.node];
    if (!family.isLeaf(n)) targets.push({ ...at, node: n });
    if (isChosen) pen.shape(disc(at.x, at.y, 4), { fill: COLOURS.accent });
    else if (!family.isLeaf(n) && cellHeight >= SMALLEST_NAME)
      pen.shape(disc(at.x, at.y, 2), { fill: COLOURS.branch });
    for (const events of Map.groupBy(family.eventsOf(n), (event) => event.kind).values()) {
      paintMarks(pen, scene, events, start(n), at, targets);
    }
  }
}

// Insertions stand on the branch and deletions hang from it. On a short one, they share marks.
function paintMarks(pen, scene, events, from, end, targets) {
  const size = clamp(2 + Math.sqrt(2 * scene.cellHeight), 2, 7);
  const y = end.y < scene.top ? end.y : Math.max(end.y, scene.top + size); // Clear of the ruler.
  const marks = Math.min(events.length, Math.max(1, Math.floor((end.x - from - 2) / MARK)));
  const tip = events[0].kind === "insertion" ? -size : size;
  for (let i = 0; i < marks; i++) {
    const group = events.slice((i * events.length) / marks, ((i + 1) * events.length) / marks);
    const x = (from + end.x) / 2 + (i - (marks - 1) / 2) * MARK;
    const fill = COLOURS[group.includes(scene.event) ? "accent" : group[0].kind];
    const opacity =
      0.35 +
      0.0065 * group.reduce((most, event) => Math.max(most, event.probability, event.nearby), 0);
    pen.shape(triangle(x, y, tip), { fill, opacity });
    targets.push({ x, y: y + tip / 2, events: group });
  }
}
