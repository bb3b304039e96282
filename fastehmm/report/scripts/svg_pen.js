// Draws into an SVG element, with CanvasPen's methods. It uses no CSS, which editors handle badly.

const SVG = byId("no-figure").namespaceURI;
const SMALLEST_VECTOR_CELL = 4;
// XML has no way to write most control characters.
const NOT_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

const short = (number) => Math.round(number * 100) / 100;
const box = (x, y, width, height) =>
  `M${short(x)} ${short(y)}h${short(width)}v${short(height)}h${short(-width)}z`;
const disc = (x, y, r) =>
  `M${short(x - r)} ${short(y)}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const triangle = (x, y, tip) =>
  `M${short(x - tip * 0.55)} ${short(y)}h${short(tip * 1.1)}L${short(x)} ${short(y + tip)}z`;

function svgElement(tag, attributes, parent) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined)
      made.setAttribute(name, typeof value === "number" ? short(value) : value);
  }
  return parent?.appendChild(made) ?? made;
}

class SvgPen {
  constructor(width, height) {
    [width, height] = [Math.ceil(width), Math.ceil(height)];
    this.root = this.parent = svgElement("svg", {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
    });
  }

  // What `draw` draws is moved by (x, y).
  moved(x, y, draw) {
    this.#inside(
      svgElement("g", { transform: `translate(${short(x)} ${short(y)})` }, this.parent),
      draw,
    );
  }

  within(x, y, width, height, draw) {
    const viewBox = [x, y, width, height].map(short).join(" ");
    this.#inside(svgElement("svg", { x, y, width, height, viewBox }, this.parent), draw);
  }

  #inside(group, draw) {
    this.parent = group;
    draw();
    this.parent = group.parentNode;
  }

  shape(d, { fill = "none", stroke, width, opacity }) {
    if (d) svgElement("path", { d, fill, stroke, "stroke-width": width, opacity }, this.parent);
  }

  // An element for each item, since few programs can place the letters of one.
  texts(items, y, { size = 12, italic, face = SANS, fill = COLOURS.ink, align }) {
    const group = svgElement(
      "g",
      {
        transform: `translate(0 ${short(y)})`,
        fill,
        "font-family": face,
        "font-size": size,
        "font-style": italic ? "italic" : undefined,
        "text-anchor": align === "center" ? "middle" : align,
      },
      this.parent,
    );
    for (const [text, x] of items)
      svgElement("text", { x }, group).textContent = text.replace(NOT_XML, "\ufffd");
  }

  // A path for each colour or, if the pixels are small, a picture.
  pixels(image, x, y, width, height) {
    const [across, down] = [width / image.width, height / image.height];
    if (Math.min(across, down) < SMALLEST_VECTOR_CELL) {
      const scaling = { preserveAspectRatio: "none", "image-rendering": "optimizeSpeed" };
      svgElement(
        "image",
        { x, y, width, height, ...scaling, href: canvasOf(image).toDataURL() },
        this.parent,
      );
      return;
    }
    const [shades, paths] = [new Int32Array(image.data.buffer), new Map()];
    for (let start = 0, stop = 1; start < shades.length; stop++) {
      if (stop % image.width && shades[stop] === shades[start]) continue;
      const [column, row] = [start % image.width, Math.floor(start / image.width)];
      const run = box(x + column * across, y + row * down, (stop - start) * across, down);
      paths.set(shades[start], (paths.get(shades[start]) ?? "") + run);
      start = stop;
    }
    paths.delete(WHITE);
    this.#inside(svgElement("g", { "shape-rendering": "crispEdges" }, this.parent), () => {
      for (const [shade, path] of paths) this.shape(path, { fill: hexOf(shade) });
    });
  }
}
