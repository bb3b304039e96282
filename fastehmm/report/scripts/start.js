async function start() {
  const [description, bytes] = await Promise.all(["family-data", "rows-data"].map(inflate));
  const family = new Family(JSON.parse(new TextDecoder().decode(description)), bytes);
  for (const id of ["viewer", "sites", "events"]) byId(id).hidden = false;
  if (!family.hasLengths) Object.assign(byId("lengths"), { checked: false, disabled: true });
  if (family.translation) {
    byId("translating").hidden = false;
    byId("colouring").value = "letters";
  }
  const viewer = new Viewer(family);
  viewer.arrange();
  for (const connect of [connectPointer, connectTools, connectSearch, connectEvents])
    connect(viewer);
  for (const connect of [connectSequence, connectFigures, connectPrinting]) connect(viewer);
  connectKeyboard(viewer, connectSites(viewer));
  viewer.change({});
  openOnResidues(viewer); // Last, since the lists may have given the page a scroll bar.
  return viewer;
}

const started = start();
started.catch((error) => {
  const textContent = `This browser could not show the alignment: ${error.message}`;
  Object.assign(byId("failure"), { hidden: false, textContent });
});
