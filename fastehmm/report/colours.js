// The cells' colours, as pixels.

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

const BASES = { A: "#8fd6a0", C: "#8fbcf2", G: "#f7cf7a", TU: "#f5a0a0" };
const AMINO_ACIDS = {
  AILMV: "#9cc3f0", FWY: "#8fd8d8", KRH: "#f5a0a0", DE: "#dba8e8",
  NQST: "#9fdca5", G: "#f7c08a", P: "#efe27f", C: "#f7bcd4",
};

const pixel = (hex) => 0xff000000 | parseInt(hex.slice(1).match(/../g).reverse().join(""), 16);
const WHITE = pixel("#ffffff");
const MISSING_COLOUR = "#e3dfd0";

function blend(from, to, share) {
  if (share <= 0) return from;
  let mixed = 0xff000000;
  for (let shift = 0; shift < 24; shift += 8) {
    const start = (from >> shift) & 255;
    mixed |= (start + (((to >> shift) & 255) - start) * Math.min(share, 1)) << shift;
  }
  return mixed;
}

const classesOf = (family) => (family.symbols.length > 4 ? AMINO_ACIDS : BASES);

// A function from a cell to its pixel.
function shader(family, colouring) {
  const { bytes } = family;
  const [leaf, ancestor, residue, presence] = ["leaf", "ancestor", "residue", "presence"]
    .map((name) => pixel(colour(name)));
  const missing = pixel(MISSING_COLOUR);
  const palette = new Int32Array(128).fill(leaf);
  for (const [members, hex] of Object.entries(classesOf(family))) {
    for (const member of members + members.toLowerCase()) palette[member.charCodeAt(0)] = pixel(hex);
  }
  return (isLeaf, shown, at) => {
    const plain = colouring === "letters" ? palette[shown] : isLeaf ? leaf : ancestor;
    let shade = shown === GAP ? WHITE : shown === MISSING ? missing : plain;
    if (at < 0) return shade;
    if (colouring === "letters") return blend(shade, WHITE, 1 - (bytes[at] * bytes[at + 2]) / 1e4);
    if (colouring !== "presence" && shown !== GAP) {
      shade = blend(shade, residue, (100 - bytes[at + 2]) / 75);
    }
    const doubt = shown === GAP ? bytes[at] : 100 - bytes[at];
    return colouring === "residue" ? shade : blend(shade, presence, doubt / 50);
  };
}
