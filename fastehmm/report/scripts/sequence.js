// The chosen node: what it is, and its sequence to take away.

// `form` holds "aligned" to keep the gaps, and "protein" to translate.
function fastaOf(family, n, form) {
  const [letters, isAligned] = [family.savedRow(n), form.includes("aligned")];
  const columns = [...letters.keys()].filter((c) => isAligned || letters[c] !== GAP);
  const text = new Spelling(family, form.includes("protein")).joined(n, letters, columns);
  // Part of a codon is written with gaps.
  return `>${family.names[n]}\n${family.translation && !isAligned ? text.replaceAll("-", "") : text}\n`;
}

async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page from plain HTTP has no navigator.clipboard.
  const holder = document.body.appendChild(
    element("textarea", { value: text, className: "unseen" }),
  );
  holder.select();
  const isCopied = document.execCommand("copy");
  holder.remove();
  if (!isCopied) throw new Error("the browser refused");
}

function describeChoice({ family, node, picked }) {
  const leaves = counted(family.leaves[node], "leaf", "leaves");
  const length = family.savedRow(node).filter((byte) => byte !== GAP).length;
  let role = family.isLeaf(node) ? "leaf" : `${node ? "ancestor" : "root"} of ${leaves}`;
  if (picked.size > 1 && family.commonAncestor(picked) === node) {
    role = `common ancestor of the ${count(picked.size)} selected, with ${leaves} in all`;
  }
  return `${role}; ${counted(length, family.translation ? "codon" : "residue")}`;
}

function connectSequence(viewer) {
  const { family } = viewer;
  const forms = family.translation
    ? {
        plain: "DNA",
        protein: "Protein",
        aligned: "Aligned DNA",
        "aligned protein": "Aligned protein",
      }
    : { plain: "Without gaps", aligned: "Aligned" };
  for (const [value, text] of Object.entries(forms)) byId("form").add(new Option(text, value));
  const fasta = () => fastaOf(family, viewer.node, byId("form").value);
  const say = (text) => () => (byId("copy").textContent = text);
  byId("copy").onclick = () => copyText(fasta()).then(say("Copied"), say("Refused: use Download"));
  byId("form").onchange = say("Copy");
  byId("download").onclick = () => {
    download(
      [family.name, family.names[viewer.node], "fa"].filter(Boolean).join("."),
      fasta(),
      "text/x-fasta",
    );
  };
  byId("chosen").onclick = () => viewer.reveal(viewer.node);
  byId("unpick").onclick = () => viewer.pick([]);
  viewer.listeners.push(say("Copy"), () => {
    byId("chosen").textContent = family.names[viewer.node];
    byId("role").value = describeChoice(viewer);
    byId("unpick").hidden = !viewer.picked.size;
  });
}
