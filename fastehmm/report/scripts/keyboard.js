// The cursor: one cell, which the keys move. Its tooltip is also read out by screen readers.

function moveCursor(viewer, node, column, isStep) {
  viewer.change({ cursor: { node, column }, event: null });
  viewer.reveal(node, [column], isStep);
  const text = (byId("spoken").textContent = describeCell(viewer.spelling, node, column));
  const { left, top } = viewer.canvas.getBoundingClientRect();
  showTip(
    text,
    left + viewer.x(viewer.slotOf(column) + 0.5),
    top + viewer.y(viewer.places[node] + 0.5),
  );
}

function connectKeyboard(viewer, stepThroughSites) {
  viewer.scroller.onblur = () => (byId("tip").hidden = true);
  viewer.scroller.onkeydown = (event) => {
    const { cursor, nodes, columns, family } = viewer;
    if (event.altKey || event.ctrlKey || event.metaKey || !columns.length) return;
    const page = Math.floor((viewer.height - viewer.top) / viewer.cellHeight) - 1;
    const move = (down, across) => () => {
      const [row, slot] = cursor
        ? [Math.floor(viewer.places[cursor.node]) + down, viewer.slotOf(cursor.column) + across]
        : [Math.ceil(viewer.rowAt(viewer.top)), Math.ceil(viewer.slotAt(viewer.left))];
      moveCursor(
        viewer,
        nodes[clamp(row, 0, nodes.length - 1)],
        columns[clamp(slot, 0, columns.length - 1)],
        true,
      );
    };
    const step = event.shiftKey ? 10 : 1;
    const action = {
      ArrowUp: move(-step, 0),
      ArrowDown: move(step, 0),
      ArrowLeft: move(0, -step),
      ArrowRight: move(0, step),
      PageUp: move(-page, 0),
      PageDown: move(page, 0),
      Home: move(0, -Infinity),
      End: move(0, Infinity),
      Enter: cursor && (() => viewer.choose(cursor.node)),
      " ": cursor && (() => family.isLeaf(cursor.node) && viewer.toggle(cursor.node)),
      n: () => stepThroughSites(1),
      p: () => stepThroughSites(-1),
      Escape() {
        viewer.change({ cursor: null, event: null });
        byId("tip").hidden = true;
      },
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };
}
