// The mouse and fingers on the canvas, and the tooltip.

// Beside the point (x, y) of the window.
function showTip(text, x, y) {
  const tip = byId("tip");
  tip.hidden = !text;
  const [title, ...lines] = (text ?? "").split(/(?=\n)/);
  tip.replaceChildren(element("b", { textContent: title }), ...lines);
  tip.style.left = 0; // So that it is measured at its full width.
  const beside = (at, size, limit) =>
    `${Math.max(0, at + size + 32 < limit ? at + 14 : at - size - 14)}px`;
  tip.style.top = beside(y, tip.offsetHeight, innerHeight);
  tip.style.left = beside(x, tip.offsetWidth, innerWidth);
}

// What lies at a point of the canvas: { text, click(adds) }, or less.
function targetAt(viewer, x, y) {
  const { family, spelling, treeWidth } = viewer;
  let n = viewer.nodeAt(y);
  if (x >= viewer.left) {
    const column = viewer.columns[Math.floor(viewer.slotAt(x))];
    if (column === undefined) return {};
    if (y < viewer.top) return { text: describeColumn(family, column) };
    if (n === undefined) return {};
    const click = () => viewer.change({ cursor: { node: n, column }, event: null });
    return { text: describeCell(spelling, n, column), click, isCell: true };
  }
  if (y < viewer.top) return {};
  if (x < treeWidth) {
    const distance = (target) => Math.hypot(target.x - x, target.y - y);
    const [near] = viewer.targets
      .filter((target) => distance(target) < 7)
      .sort((a, b) => distance(a) - distance(b));
    if (near?.events) {
      const { events } = near;
      return {
        text: `Branch to ${family.names[events[0].node]}\n${describeEvents(spelling, events)}`,
        click: () => viewer.showEvent(events[(events.indexOf(viewer.event) + 1) % events.length]),
      };
    }
    const isOnBranch = ({ node, ...dot }) =>
      node > 0 &&
      Math.abs(dot.y - y) < 4 &&
      x < dot.x &&
      x > viewer.treeX(viewer.depths[family.parents[node]]);
    const own = (near ?? viewer.targets.find(isOnBranch))?.node;
    // Left of a row's own branch lie its ancestors' lines.
    const isOwnRow = n !== undefined && (!n || x >= viewer.treeX(viewer.depths[family.parents[n]]));
    n = own ?? (isOwnRow ? n : undefined);
  }
  if (n === undefined) return {};
  const isTickBox = treeWidth <= x && x < treeWidth + TICK_BOX + 2;
  return {
    text: describeNode(family, n),
    click: (adds) =>
      family.isLeaf(n) && (adds || isTickBox) ? viewer.toggle(n) : viewer.choose(n),
  };
}

function connectPointer(viewer) {
  const { canvas, scroller } = viewer;
  canvas.onmousemove = ({ offsetX, offsetY, clientX, clientY }) => {
    const { text, click, isCell } = targetAt(viewer, offsetX, offsetY);
    canvas.style.cursor = click && !isCell ? "pointer" : "";
    showTip(text, clientX, clientY);
  };
  canvas.onmouseleave = onscroll = () => (byId("tip").hidden = true);
  canvas.onclick = ({ offsetX, offsetY, ctrlKey, metaKey, shiftKey }) => {
    const { click } = targetAt(viewer, offsetX, offsetY);
    if (click) click(ctrlKey || metaKey || shiftKey);
    else viewer.change({ event: null, cursor: null });
  };
  canvas.ondblclick = ({ offsetX, offsetY }) => {
    if (viewer.scale < 1)
      viewer.zoom(1, Math.max(offsetX, viewer.left), Math.max(offsetY, viewer.top));
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    viewer.zoom(viewer.scale * 1.01 ** -clamp(event.deltaY, -25, 25), event.offsetX, event.offsetY);
  };
  scroller.onscroll = () => {
    // The viewer's own scrolling keeps the tooltip of the cell that it went to.
    if (scroller.scrollLeft !== viewer.scrollX || scroller.scrollTop !== viewer.scrollY)
      byId("tip").hidden = true;
    viewer.followScroller();
  };
}
