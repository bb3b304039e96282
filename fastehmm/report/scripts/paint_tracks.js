// A scene's top: the columns' numbers and bars, and the tree's scale.

const SMALL_TEXT = { size: 11, fill: COLOURS.faint };

// Each has layers of bars, the hindmost first, which are full at the percentage `most`.
function tracksOf({ tracks }) {
  return [
    { title: "Column confidence", layers: ["pairs", "whole"] },
    { title: "Rate", layers: ["rate"] },
    { title: "dN/dS", layers: ["omega"] },
  ]
    .filter(({ layers }) => layers[0] in tracks)
    .map((track) => ({
      ...track,
      most: tracks[track.layers[0]].reduce((a, b) => Math.max(a, b), 100),
    }));
}

function paintTracks(pen, scene, [first, stop]) {
  paintRuler(pen, scene, first, stop);
  const { family, columns, cellWidth } = scene;
  const merged = Math.ceil(1 / cellWidth);
  scene.tracks.forEach(({ layers, most }, i) => {
    const floor = RULER + TRACK * (i + 1) - 1;
    for (const layer of layers) {
      let path = "";
      for (let slot = first; slot < stop; slot += merged) {
        const values = Array.from(
          columns.subarray(slot, slot + merged),
          (c) => family.tracks[layer][c],
        );
        const known = values.filter((value) => value >= 0);
        const mean = known.reduce((a, b) => a + b, 0) / (known.length || 1);
        const height = (mean / most) * (TRACK - 4);
        const [from, to] = [slot, slot + merged].map((at) => Math.round(scene.x(at)));
        path += box(from, floor - height, to - from - (cellWidth > 4), height);
      }
      pen.shape(path, { fill: COLOURS[layer] });
    }
    const one = box(
      scene.x(first),
      Math.round(floor - (100 / most) * (TRACK - 4)),
      (stop - first) * cellWidth,
      1,
    );
    if (layers.length === 1) pen.shape(one, { fill: COLOURS.ink, opacity: 0.4 });
  });
}

// A number is drawn whole or not at all.
function paintRuler(pen, scene, first, stop) {
  const room = textWidth(count(scene.family.width), SMALL_TEXT) + 24;
  const step = Math.max(1, roundedUp(room / scene.cellWidth));
  const [numbers, ticks] = [[], []];
  for (let slot = Math.ceil((first + 1) / step) * step - 1; slot < stop; slot += step) {
    const [x, text] = [scene.x(slot + 0.5), count(scene.columns[slot] + 1)];
    const half = textWidth(text, SMALL_TEXT) / 2 + 1;
    if (x < scene.left || x > scene.width || 2 * half > scene.width - scene.left) continue;
    numbers.push([text, clamp(x, scene.left + half, scene.width - half)]);
    ticks.push(box(Math.floor(x), RULER - 6, 1, 5));
  }
  pen.texts(numbers, 16, { ...SMALL_TEXT, align: "center" });
  pen.shape(ticks.join(""), { fill: COLOURS.faint });
}

function paintCorner(pen, scene) {
  const { family, left } = scene;
  const fitting = (room, ...texts) =>
    texts.find((text) => textWidth(text, SMALL_TEXT) <= room) ?? "";
  if (scene.withLengths) {
    const length = +roundedUp(scene.treeHeight / 8).toPrecision(1);
    const [end, site] = [scene.treeX(length), family.translation ? "nucleotide" : "site"];
    const text = fitting(
      left - end - 10,
      `${length} substitutions per ${site}`,
      `${length} subst./${site}`,
      `${length}`,
    );
    pen.shape(box(ROOT_STUB, 12, end - ROOT_STUB, 1), { fill: COLOURS.faint });
    pen.texts([[text, end + 6]], 16, SMALL_TEXT);
  }
  scene.tracks.forEach(({ title }, i) => {
    pen.texts([[fitting(left - 10, title), left - 8]], RULER + TRACK * i + 19, {
      ...SMALL_TEXT,
      align: "end",
    });
  });
}
