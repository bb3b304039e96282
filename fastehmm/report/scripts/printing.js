// On paper, the whole family in blocks, each as wide as the page and with the tree beside it.

const [BLOCK_WIDTH, BLOCK_ROWS, PRINTED_TREE, MOST_PAGES] = [1100, 80, 200, 50];

// A browser can place a row's letters in one element, and prints that far sooner.
class PrintingPen extends SvgPen {
  texts(items, y, style) {
    if (style.face !== MONO) return super.texts(items, y, style);
    const advance = textWidth("M", style);
    const places = items.flatMap(([text, x]) =>
      [...text].map((_, i) => x + advance * (i - (text.length - 1) / 2)),
    );
    super.texts([[items.map(([text]) => text).join(""), places.map(short).join(" ")]], y, style);
  }
}

function blockOf(scene) {
  const pen = new PrintingPen(Math.max(BLOCK_WIDTH, scene.width), scene.height);
  scene.paint(pen);
  return pen.root;
}

function printedFamily(viewer) {
  const [slots, rows, cellWidth] = [
    viewer.columns.length,
    viewer.nodes.length,
    viewer.fullCellWidth,
  ];
  const scene = () =>
    viewer.forFigure({ treeWidth: PRINTED_TREE, cellWidth, cellHeight: CELL_HEIGHT });
  const across = Math.max(20, 5 * Math.floor((BLOCK_WIDTH - scene().left) / cellWidth / 5));
  const down = Math.ceil(rows / Math.ceil(rows / BLOCK_ROWS));
  if (Math.ceil(slots / across) * (rows + 4) > MOST_PAGES * BLOCK_ROWS) {
    const textContent =
      `The whole family would take over ${MOST_PAGES} pages. ` +
      "Here are an overview of it, and the part that was on the screen.";
    return [
      element("p", { textContent }),
      blockOf(overview(viewer, 800, 800)),
      blockOf(sceneOfView(viewer)),
    ];
  }
  const blocks = [];
  for (let slot = 0; slot < Math.max(1, slots); slot += across) {
    for (let row = 0; row < rows; row += down) {
      blocks.push(
        blockOf(
          cropped(scene(), slot, Math.min(across, slots - slot), row, Math.min(down, rows - row)),
        ),
      );
    }
  }
  return blocks;
}

function connectPrinting(viewer) {
  onbeforeprint = () => byId("printed").replaceChildren(...printedFamily(viewer));
  onafterprint = () => {
    byId("printed").replaceChildren();
    requestAnimationFrame(() => viewer.resize());
  };
}
