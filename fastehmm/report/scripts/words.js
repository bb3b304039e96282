// What tooltips and lists say.

const percent = (value) => (value < 0 ? "undefined" : value ? `${value}%` : "<1%");
const columnsOf = ({ first, last }) =>
  count(first + 1) + (last > first ? `–${count(last + 1)}` : "");
const counted = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const chances = (options) =>
  options.map(([text, chance]) => `${text}\u00a0${percent(chance)}`).join(", ");

function residuesOf(spelling, event) {
  const { holder, letters, columns } = spelling.family.residuesOf(event);
  const most = Math.ceil(40 / spelling.longest);
  return (
    spelling.joined(holder, letters, columns.slice(0, most)) + (columns.length > most ? "…" : "")
  );
}

function describeNode(family, n) {
  const lines = [family.names[n]];
  if (n in family.labels) lines.push(`Label in the given tree: ${family.labels[n]}`);
  if (!family.isLeaf(n)) lines.push(`Ancestor of ${counted(family.leaves[n], "leaf", "leaves")}`);
  if (n) lines.push(`Branch length ${family.lengths[n]}`);
  if (n) lines.push(`Events on the branch: ${count(family.eventsOf(n).length)}`);
  return lines.join("\n");
}

function describeEvents(spelling, events) {
  const lines = events.slice(0, 8).map((event) => {
    const change = `${event.kind === "insertion" ? "Inserts" : "Deletes"} ${residuesOf(spelling, event)}`;
    const place = `${event.last > event.first ? "columns" : "column"} ${columnsOf(event)}`;
    const near = event.nearby < 0 ? "" : `, or ${percent(event.nearby)} nearby`;
    return `${change} at ${place}: ${percent(event.probability)}${near}`;
  });
  if (events.length > 8) lines.push(`and ${count(events.length - 8)} more`);
  return lines.join("\n");
}

function describeCell(spelling, n, c) {
  const { family } = spelling;
  const [letters, at] = [family.row(n), family.doubts(n).get(c)];
  const spellings = family.translation
    ? [false, true].map((is) => new Spelling(family, is))
    : [spelling];
  let content = { [GAP]: "gap", [MISSING]: "missing data" }[letters[c]];
  if (!content) {
    const site = family
      .savedRow(n)
      .subarray(0, c + 1)
      .filter((byte) => byte !== GAP).length;
    const [token, meaning] = spellings.map((each) => each.textAt(n, letters, c));
    content = `${token}${meaning ? ` (${meaning})` : ""}, site ${count(site)}`;
  }
  const lines = [family.names[n], `Column ${count(c + 1)}: ${content}`];
  if (at !== undefined) {
    lines.push(`Present: ${percent(family.doubt(at).presence)}`);
    spellings.forEach((each, i) => {
      lines.push(`${i ? "As amino acids" : "If present"}: ${chances(each.doubt(at).options)}`);
    });
  } else if (!family.isLeaf(n)) {
    lines.push(`Probability: ${family.leastDoubt > 1 ? `over ${100 - family.leastDoubt}` : 100}%`);
  }
  const events = family.eventsOf(n).filter(({ first, last }) => first <= c && c <= last);
  if (events.length) lines.push(describeEvents(spelling, events));
  return lines.join("\n");
}

function describeColumn({ tracks, occupancy }, c) {
  const lines = [`Column ${count(c + 1)}`, `In ${percent(occupancy[c])} of the leaves`];
  if (tracks.whole) {
    lines.push(`Confidence in the whole column: ${percent(tracks.whole[c])}`);
    lines.push(`In its residue pairs: ${percent(tracks.pairs[c])}`);
  }
  for (const [title, values] of [
    ["Relative rate", tracks.rate],
    ["dN/dS", tracks.omega],
  ]) {
    if (values?.[c] >= 0) lines.push(`${title}: ${(values[c] / 100).toFixed(2)}`);
  }
  return lines.join("\n");
}
