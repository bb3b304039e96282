// The view, or the whole family, as an SVG file with its title and legend.

const MOST_DRAWN_CELLS = 250_000; // Past this, programs are slow to open a figure.
const [MARGIN, TITLE_LINE, LEAST_FIGURE_WIDTH] = [12, 30, 560];

// The rows and columns in view, each of them whole.
function sceneOfView(viewer) {
  const { cellWidth, cellHeight, top, left, width, height } = viewer;
  const [slot, row] = [Math.round(viewer.slotAt(left)), Math.round(viewer.rowAt(top))];
  const slots = Math.min(Math.round(viewer.slotAt(width)), viewer.columns.length) - slot;
  const rows = Math.min(Math.round(viewer.rowAt(height)), viewer.nodes.length) - row;
  return cropped(viewer.forFigure({ cellWidth, cellHeight }), slot, slots, row, rows);
}

function cropped(scene, slot, slots, row, rows) {
  const { cellWidth, cellHeight } = scene;
  return Object.assign(scene, {
    scrollX: slot * cellWidth,
    scrollY: row * cellHeight,
    width: scene.left + Math.max(1, slots * cellWidth),
    height: scene.top + rows * cellHeight,
  });
}

// Every row and column, shrunk to fit these sizes.
function overview(viewer, width, height) {
  const [slots, rows] = [viewer.columns.length, viewer.nodes.length];
  const cellWidth = Math.min(width / slots, SMALLEST_VECTOR_CELL - 1);
  const cellHeight = Math.min(height / rows, CELL_HEIGHT);
  return cropped(viewer.forFigure({ treeWidth: 260, cellWidth, cellHeight }), 0, slots, 0, rows);
}

// `remarks` are lines of text for below the legend.
function figureOf(scene, remarks = []) {
  const items = [...legendOf(scene), ...remarks.map((text) => legendItem(text))];
  const title = { size: 15 };
  const width = Math.max(
    scene.width,
    LEAST_FIGURE_WIDTH,
    textWidth(document.title, title),
    ...items.map((item) => item.width),
  );
  let [x, y] = [0, TITLE_LINE + scene.height + 8];
  const places = items.map((item) => {
    if (x + item.width > Math.min(width, 1400)) [x, y] = [0, y + LEGEND_LINE];
    x += item.width + LEGEND_SPACE;
    return [x - item.width - LEGEND_SPACE, y];
  });
  const size = [width + 2 * MARGIN, y + LEGEND_LINE + 2 * MARGIN].map(Math.ceil);
  const pen = new SvgPen(...size);
  pen.shape(box(0, 0, ...size), { fill: "#ffffff" });
  pen.moved(MARGIN, MARGIN, () => {
    pen.texts([[document.title, 0]], 16, title);
    pen.moved(0, TITLE_LINE, () => scene.paint(pen));
    items.forEach((item, i) => pen.moved(...places[i], () => item.draw(pen)));
  });
  return pen.root;
}

function figureOfFamily(viewer) {
  const [slots, rows] = [viewer.columns.length, viewer.nodes.length];
  if (slots * rows > MOST_DRAWN_CELLS) {
    const remark = `An overview of ${count(rows)} rows and ${count(slots)} columns: too many cells for letters`;
    return figureOf(overview(viewer, 2400, 4000), [remark]);
  }
  const sizes = { cellWidth: viewer.fullCellWidth, cellHeight: CELL_HEIGHT };
  return figureOf(
    cropped(
      viewer.forFigure({ treeWidth: Math.max(viewer.treeWidth, 260), ...sizes }),
      0,
      slots,
      0,
      rows,
    ),
  );
}

function connectFigures(viewer) {
  const save = (part, figure) => {
    const text = `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(figure)}\n`;
    download([viewer.family.name, part, "svg"].filter(Boolean).join("."), text, "image/svg+xml");
  };
  byId("save-view").onclick = () => save("view", figureOf(sceneOfView(viewer)));
  byId("save-family").onclick = () => save("family", figureOfFamily(viewer));
}
