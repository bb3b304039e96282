// How a cell's byte is shown: as its token or, for a codon, as its amino acid.

class Spelling {
  constructor(family, isTranslated = false) {
    Object.assign(this, { family, isTranslated });
    const given = (isTranslated ? family.translation : family.tokens) ?? {};
    this.texts = Array.from({ length: 256 }, (_, byte) => given[byte] ?? String.fromCharCode(byte));
    this.longest = Math.max(1, ...family.symbols.map((byte) => this.texts[byte].length));
  }

  // Of node n's `letters` in column c.
  textAt(n, letters, c) {
    return (!this.isTranslated && this.family.written?.[n]?.[c]) || this.texts[letters[c]];
  }

  // Of node n, in these columns.
  joined(n, letters, columns) {
    return Array.from(columns, (c) => this.textAt(n, letters, c)).join(this.family.separator ?? "");
  }

  // Its presence, the probability of the row's residue, and each [text, probability] by size.
  doubt(at) {
    const { presence, options } = this.family.doubt(at);
    const totals = new Map();
    for (const [byte, probability] of options) {
      const text = this.texts[byte];
      totals.set(text, Math.min(100, (totals.get(text) ?? 0) + probability));
    }
    const own = totals.get(this.texts[options[0][0]]);
    return { presence, own, options: [...totals].sort((a, b) => b[1] - a[1]) };
  }

  // The `own` of `doubt`, quickly.
  sureness(at) {
    return this.isTranslated ? this.doubt(at).own : this.family.bytes[at + 3];
  }
}
