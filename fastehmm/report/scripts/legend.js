// The legend, for the page and for figures. An item is { width, draw(pen) }, LEGEND_LINE high.

const [LEGEND_LINE, LEGEND_SPACE] = [20, 18];

// Its parts are texts, and signs { width, draw(pen, x) }.
function legendItem(...parts) {
  const widths = parts.map((part) => (part.width ?? textWidth(part)) + 6);
  return {
    width: widths.reduce((a, b) => a + b) - 5,
    draw(pen) {
      let x = 0;
      parts.forEach((part, i) => {
        if (part.draw) part.draw(pen, x);
        else pen.texts([[part, x]], 14, { fill: COLOURS.faint });
        x += widths[i];
      });
    },
  };
}

const sign = (width, path, fill) => ({ width, draw: (pen, x) => pen.shape(path(x), { fill }) });
const swatch = (name) => sign(14, (x) => box(x, 4, 14, 12), COLOURS[name]);

const ramp = (name) => ({
  width: 56,
  draw(pen, x) {
    for (let step = 0; step < 8; step++) {
      const fill = hexOf(blend(pixel(COLOURS.ancestor), pixel(COLOURS[name]), step / 7));
      pen.shape(box(x + 7 * step, 4, 56 - 7 * step, 12), { fill });
    }
  },
});

const chip = ({ label, fill }) => ({
  width: textWidth(label) + 8,
  draw(pen, x) {
    pen.shape(box(x, 2, this.width, 16), { fill });
    pen.texts([[label, x + 4]], 14, {});
  },
});

function legendOf({ family, colouring, columns, withAncestors }) {
  const items = [
    [sign(10, (x) => triangle(x + 5, 14, -9), COLOURS.insertion), "Insertion"],
    [sign(10, (x) => triangle(x + 5, 6, 9), COLOURS.deletion), "Deletion"],
  ];
  if (colouring === "letters") {
    const chips = classesOf(family).map(chip);
    for (let i = 0; i < chips.length; i += 4) items.push(chips.slice(i, i + 4));
    if (withAncestors) items.push(["Ancestors fade as confidence falls"]);
  } else {
    items.push([swatch("leaf"), "Leaf"]);
    if (withAncestors) {
      items.push([swatch("ancestor"), "Ancestor"]);
      if (colouring !== "presence") items.push(["Residue 100%", ramp("residue"), "25%"]);
      if (colouring !== "residue")
        items.push(["Presence or absence 100%", ramp("presence"), "50%"]);
    }
  }
  if (withAncestors && family.leastDoubt > 1)
    items.push([`Certain means over ${100 - family.leastDoubt}%`]);
  if (family.hasMissing) items.push([swatch("missing"), "Missing data"]);
  if (family.tracks.whole)
    items.push([swatch("whole"), "Whole column", swatch("pairs"), "Its pairs"]);
  if (family.tracks.rate) items.push([swatch("rate"), "Relative rate (line: 1)"]);
  if (family.tracks.omega) items.push([swatch("omega"), "dN/dS (line: 1)"]);
  if (columns.length < family.width) {
    const hidden = `${count(family.width - columns.length)} of ${count(family.width)} columns hidden`;
    items.push([hidden], [sign(2, (x) => box(x, 3, 2, 14), COLOURS.accent), "Hidden residues"]);
  }
  return items.map((parts) => legendItem(...parts));
}

function showLegend(scene) {
  byId("legend").replaceChildren(
    ...legendOf(scene).map((item) => {
      const pen = new SvgPen(item.width, LEGEND_LINE);
      item.draw(pen);
      return pen.root;
    }),
  );
}
