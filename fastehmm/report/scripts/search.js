// Finding nodes by name or label.

// The nodes that `text` names. A whole name means that node alone, and other text any name that
// holds it, though not as the start of a longer number if it is found otherwise.
// Commas separate several, unless a name has them.
function nodesNamed(family, text) {
  family.foldedNames ??= family.names.map((name, n) =>
    [name, family.labels[n] ?? name].map((own) => own.toLowerCase()),
  );
  const having = (test) => [...family.names.keys()].filter((n) => family.foldedNames[n].some(test));
  const named = (part) => {
    const [wanted, exact] = [part.trim().toLowerCase(), family.names.indexOf(part.trim())];
    if (!wanted) return [];
    if (exact >= 0) return [exact];
    const whole = having((name) => name.trim() === wanted);
    if (whole.length) return whole;
    const endsThere = (name) =>
      name
        .split(wanted)
        .slice(1)
        .some((rest) => !/^\d/.test(rest));
    const within = /\d$/.test(wanted)
      ? having((name) => name.includes(wanted) && endsThere(name))
      : [];
    return within.length ? within : having((name) => name.includes(wanted));
  };
  const found = named(text);
  return found.length || !text.includes(",") ? found : [...new Set(text.split(",").flatMap(named))];
}

function connectSearch(viewer) {
  const { family } = viewer;
  let [found, place] = [[], 0];
  const leaves = () => found.filter((n) => family.isLeaf(n));
  const visit = (step) => {
    place = (place + step + found.length) % found.length;
    byId("matches").value = `${count(place + 1)} of ${count(found.length)}`;
    viewer.change({ node: found[place], event: null });
    viewer.reveal(found[place]);
  };
  byId("search").oninput = ({ target: { value } }) => {
    [found, place] = [nodesNamed(family, value), 0];
    viewer.change({ matches: new Set(found) });
    byId("matches").value = value.trim() && "No match";
    byId("pick-matches").hidden = !leaves().length;
    if (found.length) visit(0);
  };
  byId("search").onkeydown = ({ key, shiftKey }) => {
    if (key === "Enter" && found.length) visit(shiftKey ? -1 : 1);
  };
  byId("pick-matches").onclick = () => {
    viewer.pick([...viewer.picked, ...leaves()]);
    viewer.reveal(viewer.node);
  };
}
