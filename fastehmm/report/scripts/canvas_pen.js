// Draws on the screen. SvgPen has the same methods, so one painter serves both.

const SANS = 'system-ui, "Segoe UI", Helvetica, Arial, sans-serif';
const MONO = 'ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
const fontOf = ({ size = 12, italic, face = SANS }) =>
  `${italic ? "italic " : ""}${size}px ${face}`;

const textWidth = (() => {
  const context = element("canvas").getContext("2d");
  return (text, style = {}) =>
    Object.assign(context, { font: fontOf(style) }).measureText(text).width;
})();

function canvasOf(image) {
  const canvas = element("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

class CanvasPen {
  constructor(canvas) {
    this.context = canvas.getContext("2d");
    this.context.reset();
    this.context.scale(devicePixelRatio, devicePixelRatio);
  }

  within(x, y, width, height, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(x, y, width, height);
    this.context.clip();
    draw();
    this.context.restore();
  }

  // `path` is as in SVG. It is filled, stroked or both.
  shape(path, { fill, stroke, width = 1, opacity = 1 }) {
    const [{ context }, shape] = [this, new Path2D(path)];
    context.globalAlpha = opacity;
    if (fill) Object.assign(context, { fillStyle: fill }).fill(shape);
    if (stroke) Object.assign(context, { strokeStyle: stroke, lineWidth: width }).stroke(shape);
    context.globalAlpha = 1;
  }

  // Each item is [text, x], on one baseline.
  texts(items, y, style) {
    const { fill = COLOURS.ink, align = "start" } = style;
    Object.assign(this.context, { font: fontOf(style), fillStyle: fill, textAlign: align });
    for (const [text, x] of items) this.context.fillText(text, x, y);
  }

  pixels(image, x, y, width, height) {
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(canvasOf(image), x, y, width, height);
  }
}
