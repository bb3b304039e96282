// The pointer, the tool bar and the list of events.

function matching(family, text) {
  const wanted = text.toLowerCase();
  return (n) => [family.names[n], family.labels[n]].some((name) => name?.toLowerCase().includes(wanted));
}

function connectPointer(viewer) {
  const { canvas, scroller } = viewer;
  const tip = byId("tip");
  canvas.onmousemove = ({ offsetX, offsetY, clientX, clientY }) => {
    const { text, choice } = viewer.find(offsetX, offsetY);
    canvas.style.cursor = choice ? "pointer" : "";
    const [title, ...lines] = (text ?? "").split(/(?=\n)/);
    tip.replaceChildren(Object.assign(document.createElement("b"), { textContent: title }), ...lines);
    tip.hidden = !text;
    tip.style.left = 0; // So that it is measured at its full width.
    const beside = (at, size, limit) => `${Math.max(0, at + size + 32 < limit ? at + 14 : at - size - 10)}px`;
    tip.style.top = beside(clientY, tip.offsetHeight, innerHeight);
    tip.style.left = beside(clientX, tip.offsetWidth, innerWidth);
  };
  canvas.onmouseleave = () => (tip.hidden = true);
  canvas.onclick = ({ offsetX, offsetY }) => {
    const { choice } = viewer.find(offsetX, offsetY);
    viewer.chosen = null;
    if (choice) viewer.show(choice);
    viewer.redraw();
  };
  canvas.ondblclick = ({ offsetX, offsetY }) => {
    if (viewer.scale < 1) viewer.zoom(1, Math.max(offsetX, viewer.left), Math.max(offsetY, viewer.top));
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    viewer.zoom(viewer.scale * 1.01 ** -clamp(event.deltaY, -25, 25), event.offsetX, event.offsetY);
  };
  scroller.onscroll = () => {
    tip.hidden = true;
    viewer.redraw();
  };
}

function connectTools(viewer) {
  const { family } = viewer;
  onresize = byId("tree-width").oninput = () => viewer.resize();
  byId("ancestors").onchange = () => viewer.arrange();
  byId("colouring").onchange = () => {
    viewer.recolour();
    viewer.redraw();
  };
  byId("zoom").oninput = ({ target }) => {
    viewer.zoom(viewer.smallest * (LARGEST_ZOOM / viewer.smallest) ** target.value);
  };
  byId("fit").onclick = () => viewer.zoom(viewer.scale > viewer.smallest ? 0 : 1);
  for (const [members, hex] of Object.entries(classesOf(family))) {
    const item = byId("classes").appendChild(document.createElement("i"));
    item.textContent = [...members].filter((member) => family.symbols.includes(member)).join("");
    item.style.background = hex;
  }
  if (family.names.some((_, n) => family.hasMissing(n))) {
    const swatch = Object.assign(document.createElement("i"), { className: "swatch" });
    const item = Object.assign(document.createElement("span"), { id: "missing" });
    swatch.style.background = MISSING_COLOUR;
    item.append(swatch, "Missing data");
    byId("track").before(item);
  }
  byId("track").hidden = !family.confidence;
}

function connectSearch(viewer) {
  const { family } = viewer;
  let found = [];
  let place = 0;
  const visit = (step) => {
    place = (place + step + found.length) % found.length;
    byId("matches").value = `${count(place + 1)} of ${count(found.length)}`;
    viewer.show({ node: found[place] });
  };
  byId("search").oninput = ({ target: { value } }) => {
    found = value ? [...family.names.keys()].filter(matching(family, value)) : [];
    place = Math.max(0, found.indexOf(family.names.indexOf(value)));
    Object.assign(viewer, { matches: new Set(found), chosen: null });
    byId("matches").value = value && "No match";
    if (found.length) visit(0);
    viewer.redraw();
  };
  byId("search").onkeydown = ({ key, shiftKey }) => {
    if (key === "Enter" && found.length) visit(shiftKey ? -1 : 1);
  };
}

function connectEvents(viewer) {
  const PAGE = 12;
  const { family } = viewer;
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const sorted = [...family.events];
  const hasNearby = sorted.some((event) => event.nearby >= 0);
  if (!hasNearby) byId("nearby").remove();
  let listed, start;

  const fill = (row, event) => {
    const { node, kind, length, probability } = event;
    const texts = [family.names[node], kind, columnsOf(event), count(length), percent(probability)];
    if (hasNearby) texts.push(percent(event.nearby));
    for (const text of [...texts, family.residuesOf(event)]) row.insertCell().textContent = text;
    row.cells[0].title = family.names[node];
    row.cells[1].className = kind;
    row.tabIndex = 0;
    row.onkeydown = ({ key }) => key === "Enter" && row.click();
    row.onclick = () => {
      viewer.show(event);
      byId("viewer").scrollIntoView({ block: "nearest" });
    };
  };
  const turnTo = (first) => {
    start = first;
    const page = listed.slice(start, start + PAGE);
    byId("event-rows").replaceChildren();
    for (const event of page) fill(byId("event-rows").insertRow(), event);
    const range = `${count(start + 1)}–${count(start + page.length)} of ${count(listed.length)}`;
    byId("event-count").value = page.length ? range : "No events";
    byId("earlier").disabled = !start;
    byId("later").disabled = start + PAGE >= listed.length;
  };
  const filter = () => {
    const [named, kind] = [matching(family, byId("event-name").value), byId("event-kind").value];
    listed = sorted.filter((event) => (!kind || event.kind === kind) && named(event.node));
    turnTo(0);
  };
  byId("event-name").oninput = byId("event-kind").onchange = filter;
  byId("earlier").onclick = () => turnTo(start - PAGE);
  byId("later").onclick = () => turnTo(start + PAGE);
  for (const button of document.querySelectorAll("[data-key]")) {
    button.onclick = () => {
      const [key, header] = [button.dataset.key, button.parentElement];
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      const compare = {
        node: (a, b) => byName(family.names[a], family.names[b]),
        kind: byName,
      }[key] ?? ((a, b) => a - b);
      sorted.sort((a, b) => sign * compare(a[key], b[key]));
      for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      filter();
    };
  }
  filter();
}

async function start() {
  const [description, bytes] = await Promise.all(["family-data", "rows-data"].map(inflate));
  const family = new Family(JSON.parse(new TextDecoder().decode(description)), bytes);
  byId("viewer").hidden = byId("events").hidden = false;
  const viewer = new Viewer(family);
  connectPointer(viewer);
  connectTools(viewer);
  connectSearch(viewer);
  connectEvents(viewer);
  viewer.resize(); // The events may have given the page a scroll bar.
  return viewer;
}

const started = start();
started.catch((error) => {
  const textContent = `This browser could not show the alignment: ${error.message}`;
  Object.assign(byId("failure"), { hidden: false, textContent });
});
