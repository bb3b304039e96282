// The colours, and the cells' as pixels.

const COLOURS = {
  ink: "#1f2937",
  faint: "#667085",
  rule: "#dfe3e9",
  branch: "#566176",
  accent: "#2563eb",
  chosen: "#cfdffd",
  match: "#fef6d3",
  insertion: "#0b8a6f",
  deletion: "#d23b3b",
  leaf: "#eef1f5",
  ancestor: "#d9e5f5",
  missing: "#e3dfd0",
  gap: "#c3cad4",
  residue: "#f7a823",
  presence: "#b565e0",
  whole: "#5580cc",
  pairs: "#bccdea",
  rate: "#9aa5b5",
  omega: "#d99a6c",
};
const BASES = { A: "#8fd6a0", C: "#8fbcf2", G: "#f7cf7a", TU: "#f5a0a0" };
const AMINO_ACIDS = {
  AILMV: "#9cc3f0",
  FWY: "#8fd8d8",
  KRH: "#f5a0a0",
  DE: "#dba8e8",
  NQST: "#9fdca5",
  G: "#f7c08a",
  P: "#efe27f",
  C: "#f7bcd4",
};

const pixel = (hex) => 0xff000000 | parseInt(hex.slice(1).match(/../g).reverse().join(""), 16);
const hexOf = (shade) =>
  `#${[0, 8, 16].map((shift) => ((shade >> shift) & 255).toString(16).padStart(2, "0")).join("")}`;
const WHITE = pixel("#ffffff");

function blend(from, to, share) {
  if (share <= 0) return from;
  let mixed = 0xff000000;
  for (let shift = 0; shift < 24; shift += 8) {
    const start = (from >> shift) & 255;
    mixed |= (start + (((to >> shift) & 255) - start) * Math.min(share, 1)) << shift;
  }
  return mixed;
}

// Each class of residues as { label, fill, bytes }. Codons go by their amino acids.
function classesOf(family) {
  const { texts } = new Spelling(family, Boolean(family.translation));
  const known = { DNA: BASES, protein: AMINO_ACIDS }[
    family.translation ? "protein" : family.alphabet
  ];
  const own = Object.values(AMINO_ACIDS);
  if (!known) {
    return family.symbols.map((byte, i) => ({
      label: texts[byte],
      fill: own[i % own.length],
      bytes: [byte],
    }));
  }
  const used = family.symbols.map((byte) => texts[byte]);
  return Object.entries(known).map(([members, fill]) => ({
    label: [...members].filter((member) => used.includes(member)).join(""),
    fill,
    bytes: [...texts.keys()].filter((byte) => [...members].includes(texts[byte].toUpperCase())),
  }));
}

// A function from a cell to its pixel. `at` is the place of its doubt, if it has one.
function shader(spelling, colouring) {
  const { family } = spelling;
  const [leaf, ancestor, residue, presence, missing] = [
    "leaf",
    "ancestor",
    "residue",
    "presence",
    "missing",
  ].map((name) => pixel(COLOURS[name]));
  const palette = new Int32Array(256).fill(leaf);
  for (const { fill, bytes } of classesOf(family))
    for (const byte of bytes) palette[byte] = pixel(fill);
  return (isLeaf, shown, at) => {
    const plain = colouring === "letters" ? palette[shown] : isLeaf ? leaf : ancestor;
    let shade = shown === GAP ? WHITE : shown === MISSING ? missing : plain;
    if (at === undefined) return shade;
    const [present, sure] = [family.bytes[at], spelling.sureness(at)];
    if (colouring === "letters") return blend(shade, WHITE, 1 - (present * sure) / 1e4);
    if (colouring !== "presence" && shown !== GAP) shade = blend(shade, residue, (100 - sure) / 75);
    const doubt = shown === GAP ? present : 100 - present;
    return colouring === "residue" ? shade : blend(shade, presence, doubt / 50);
  };
}
