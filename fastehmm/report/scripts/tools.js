// The controls of what is shown and how large, and the first view.

function connectTools(viewer) {
  onresize = () => viewer.scroller.offsetWidth && viewer.resize();
  for (const id of ["ancestors", "lengths", "colouring", "columns", "translated"]) {
    byId(id).onchange = () => {
      viewer.arrange();
      viewer.change({});
    };
  }
  byId("zoom").oninput = ({ target }) => {
    viewer.zoom(viewer.smallest * (LARGEST_ZOOM / viewer.smallest) ** target.value);
  };
  byId("fit").onclick = () => viewer.zoom(viewer.scale > viewer.smallest ? 0 : 1);
  connectEdge(viewer, "tree-edge", "askedTreeWidth", () => [0, viewer.treeWidth]);
  connectEdge(viewer, "names-edge", "askedNameWidth", () => [viewer.treeWidth, viewer.left]);
  byId("names-edge").ondblclick = () => {
    viewer.askedNameWidth = viewer.longestName + TICK_BOX;
    viewer.resize();
  };
}

// An edge is dragged, or moved by the arrow keys. `span` gives where its part starts and ends.
function connectEdge(viewer, id, asked, span) {
  const edge = byId(id);
  const moveTo = (x) => {
    viewer[asked] = x - span()[0];
    viewer.resize();
    edge.ariaValueNow = Math.round((100 * span()[1]) / viewer.width);
  };
  edge.onpointerdown = ({ pointerId }) => edge.setPointerCapture(pointerId);
  edge.onpointermove = ({ pointerId, clientX }) => {
    if (edge.hasPointerCapture(pointerId))
      moveTo(clientX - viewer.canvas.getBoundingClientRect().left);
  };
  edge.onkeydown = (event) => {
    const step = { ArrowLeft: -20, ArrowRight: 20 }[event.key];
    if (!step) return;
    event.preventDefault();
    moveTo(span()[1] + step);
  };
}

// Open on residues. If every place is mostly gaps, the emptiest columns are hidden.
function openOnResidues(viewer) {
  const { family } = viewer;
  viewer.arrange();
  const rows = viewer.nodes.subarray(0, Math.ceil(viewer.rowAt(viewer.height)));
  const room = Math.floor((viewer.width - viewer.left) / viewer.cellWidth);
  const views = [...byId("columns").options].map(({ value }) => {
    const columns = layOutColumns(family, +value);
    return { value, ...firstFilled(family, rows, columns, room) };
  });
  const { value, start } = views.find(({ share }) => share >= 0.4) ?? views[0];
  byId("columns").value = value;
  viewer.arrange();
  viewer.scrollTo(start * viewer.cellWidth, 0);
}
