// A list in a table, a page at a time.

const [PAGE, PRINTED_PAGE] = [12, 500];

class Pager {
  items = [];
  start = 0;

  // `cells` gives an item's texts, and `open` is called when its line is clicked.
  constructor(card, nothing, cells, open) {
    Object.assign(this, { card, nothing, cells, open });
    this.titles = [...card.querySelectorAll("thead th")].map(
      (th) => (th.dataset.title = th.textContent),
    );
    card.querySelector(".tools").append(byId("pages").content.cloneNode(true));
    [this.earlier, this.later] = card.querySelectorAll(".turn");
    this.earlier.onclick = () => this.turnTo(this.start - PAGE);
    this.later.onclick = () => this.turnTo(this.start + PAGE);
    addEventListener("beforeprint", () => this.#fill(0, PRINTED_PAGE));
    addEventListener("afterprint", () => this.turnTo(this.start));
  }

  list(items) {
    Object.assign(this, { items, current: undefined });
    this.turnTo(0);
  }

  mark(index) {
    this.current = this.items[index];
    this.turnTo(index < 0 ? this.start : index - (index % PAGE));
  }

  turnTo(start) {
    this.start = start;
    this.earlier.disabled = !start;
    this.later.disabled = start + PAGE >= this.items.length;
    this.#fill(start, PAGE);
  }

  #fill(start, size) {
    const [body, page] = [this.card.querySelector("tbody"), this.items.slice(start, start + size)];
    const focused = [...body.rows].indexOf(document.activeElement);
    body.replaceChildren();
    for (const item of page) {
      const row = Object.assign(body.insertRow(), {
        tabIndex: 0,
        ariaCurrent: item === this.current,
      });
      row.className = item.kind ?? "";
      this.cells(item).forEach((textContent, i) => {
        Object.assign(row.insertCell(), { textContent }).dataset.title = this.titles[i];
      });
      row.onkeydown = ({ key }) => key === "Enter" && row.click();
      row.onclick = () => {
        byId("scroller").scrollIntoView({ block: "nearest" });
        this.open(item);
      };
    }
    body.rows[focused]?.focus({ preventScroll: true });
    const range = `${count(start + 1)}–${count(start + page.length)} of ${count(this.items.length)}`;
    this.card.querySelector("output").value = page.length ? range : this.nothing;
  }
}
