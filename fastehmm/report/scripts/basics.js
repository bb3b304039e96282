// What all of the scripts use. Users' text reaches the page only as textContent or as canvas text.

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const count = new Intl.NumberFormat("en").format;

// The least of 1, 2 or 5 times a power of ten that is at least `value`.
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= value * (1 - 1e-9));
}

// How many of the rising `values` are below x.
function rank(values, x) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < x) low = middle + 1;
    else high = middle;
  }
  return low;
}

function download(name, text, type) {
  const link = element("a", { download: name.replace(/[^\p{L}\p{N}.+-]+/gu, "_").slice(-200) });
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
