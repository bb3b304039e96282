// What tooltips say. Names reach the page only as textContent or as canvas text.

const count = (number) => number.toLocaleString("en");
const percent = (value) => (value < 0 ? "undefined" : `${value}%`);
const columnsOf = ({ first, last }) => count(first + 1) + (last > first ? `–${count(last + 1)}` : "");

function describeNode(family, n) {
  const lines = [family.names[n]];
  if (n in family.labels) lines.push(`Label in the given tree: ${family.labels[n]}`);
  if (n) lines.push(`Branch length ${+family.lengths[n].toPrecision(4)}`);
  lines.push(`Events on the branch: ${count(family.eventsOf[n].length)}`);
  return lines.join("\n");
}

function describeEvents(family, events) {
  const lines = events.slice(0, 8).map((event) => {
    const verb = event.kind === "insertion" ? "Inserts" : "Deletes";
    const place = `${event.last > event.first ? "columns" : "column"} ${columnsOf(event)}`;
    const near = event.nearby < 0 ? "" : `, or ${percent(event.nearby)} nearby`;
    return `${verb} ${family.residuesOf(event)} at ${place}: ${percent(event.probability)}${near}`;
  });
  if (events.length > 8) lines.push(`and ${count(events.length - 8)} more`);
  return lines.join("\n");
}

function describeCell(family, n, c) {
  const { letters: [shown], entries: [at] } = family.row(n, c, c + 1);
  const content = { [GAP]: "gap", [MISSING]: "missing data" }[shown] ?? letter(shown);
  const lines = [family.names[n], `Column ${count(c + 1)}: ${content}`];
  if (at >= 0) {
    const [presence, first, p, second, q] = family.bytes.subarray(at, at + ENTRY);
    lines.push(`Present: ${presence}%`);
    lines.push(`If present: ${letter(first)} ${p}%` + (q ? `, ${letter(second)} ${q}%` : ""));
  }
  const events = family.eventsOf[n].filter(({ first, last }) => first <= c && c <= last);
  if (events.length) lines.push(describeEvents(family, events));
  return lines.join("\n");
}

function describeColumn(family, c) {
  const [whole, pairs] = family.confidence.map((values) => percent(values[c]));
  return `Column ${count(c + 1)}\nSamples with this column: ${whole}\nIts residue pairs: ${pairs}`;
}
