// The list of events.

function connectEvents(viewer) {
  const { family } = viewer;
  const sorted = [...family.events];
  const hasNearby = sorted.some((event) => event.nearby >= 0);
  if (!hasNearby) byId("nearby").remove();
  const cells = (event) => [
    ...[
      family.names[event.node],
      event.kind,
      columnsOf(event),
      count(event.length),
      percent(event.probability),
    ],
    ...(hasNearby ? [percent(event.nearby)] : []),
    residuesOf(viewer.spelling, event),
  ];
  const pager = new Pager(byId("events"), "No events", cells, (event) => viewer.showEvent(event));
  const filter = () => {
    const [text, kind] = [byId("event-name").value.trim(), byId("event-kind").value];
    const named = text && new Set(nodesNamed(family, text));
    pager.list(
      sorted.filter((event) => (!kind || event.kind === kind) && (!named || named.has(event.node))),
    );
  };
  byId("event-name").oninput = byId("event-kind").onchange = filter;
  viewer.listeners.push(() => pager.mark(viewer.event ? pager.items.indexOf(viewer.event) : -1));

  const byName = new Intl.Collator("en", { numeric: true }).compare;
  for (const button of document.querySelectorAll("[data-key]")) {
    button.onclick = () => {
      const [key, header] = [button.dataset.key, button.parentElement];
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      const compare =
        { node: (a, b) => byName(family.names[a], family.names[b]), kind: byName }[key] ??
        ((a, b) => a - b);
      sorted.sort((a, b) => sign * compare(a[key], b[key]));
      for (const other of header.parentElement.cells) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      filter();
    };
  }
  filter();
}
