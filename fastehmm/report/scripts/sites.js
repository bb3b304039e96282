// The chosen ancestor's uncertain sites: their list, and stepping through them.

// Those where the row's gap, or its residue's presence or identity, has at most `most` percent.
function uncertainSites(spelling, n, most) {
  const letters = spelling.family.savedRow(n);
  const sites = [];
  let [site, next] = [0, 0];
  for (const [column, at] of spelling.family.doubts(n)) {
    for (; next <= column; next++) site += letters[next] !== GAP;
    const [doubt, isGap] = [spelling.doubt(at), letters[column] === GAP];
    const sureness = isGap ? 100 - doubt.presence : Math.min(doubt.presence, doubt.own);
    if (sureness <= most)
      sites.push({ column, site, isGap, text: spelling.texts[letters[column]], ...doubt });
  }
  return sites;
}

// Returns the function that steps to the next site, or with -1 to the one before.
function connectSites(viewer) {
  const { family } = viewer;
  for (const option of [...byId("sureness").options])
    if (100 - option.value < family.leastDoubt) option.remove();
  const cells = ({ column, site, isGap, text, presence, options }) => [
    count(column + 1),
    isGap ? "–" : count(site),
    isGap ? "gap" : text,
    percent(presence),
    chances(options),
  ];
  const open = ({ column }) => moveCursor(viewer, viewer.node, column);
  const pager = new Pager(byId("sites"), "None", cells, open);
  let listed = [];

  const update = () => {
    const { spelling, node, cursor } = viewer;
    const wanted = [spelling, node, +byId("sureness").value];
    if (wanted.some((part, i) => part !== listed[i]))
      pager.list(uncertainSites(...(listed = wanted)));
    const index =
      cursor?.node === node ? pager.items.findIndex(({ column }) => column === cursor.column) : -1;
    pager.mark(index);
    byId("sites-of").textContent = family.names[node];
    byId("site-count").value =
      (index < 0 ? "" : `${count(index + 1)} of `) + counted(pager.items.length, "uncertain site");
    byId("site-before").disabled = byId("site-after").disabled = !pager.items.length;
  };
  const step = (way) => {
    const [{ cursor, node }, sites] = [viewer, way > 0 ? pager.items : pager.items.toReversed()];
    const next = sites.find(
      ({ column }) => cursor?.node === node && way * (column - cursor.column) > 0,
    );
    if (sites.length) open(next ?? sites[0]);
  };
  viewer.listeners.push((byId("sureness").onchange = update));
  byId("site-before").onclick = () => step(-1);
  byId("site-after").onclick = () => step(1);
  byId("site-before").onblur = byId("site-after").onblur = () => (byId("tip").hidden = true);
  return step;
}
