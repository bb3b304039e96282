"""Reports, written and then used in a browser."""

from fastehmm.io.results import summary
from fastehmm.report import write_report

# The viewer is `v`. `painted()` has each text that it draws, as [text, x, y], and each shape.
_HELPERS = """started.then((viewer) => {
    window.v = viewer;
    window.painted = () => {
        const [texts, shapes] = [[], []];
        v.paint({
            within: (x, y, width, height, draw) => draw(),
            shape: (path, style) => path && shapes.push({ path, ...style }),
            texts: (items, y) => texts.push(...items.map((item) => [...item, y])),
            pixels() {},
        });
        return { texts, shapes };
    };
})"""


def written(result, folder):
    with open(folder / "report.html", "wb") as file:
        write_report(result, summary(result), file)
    return folder / "report.html"


class Report:
    """A `Page` with a report open. A place is script for a point [x, y] of its canvas."""

    def __init__(self, page, path, **size):
        self.page = page
        page.open(path, **size)
        page.value(_HELPERS)

    def __getattr__(self, name):
        return getattr(self.page, name)

    def text(self, name):
        return self.value(f"byId({name!r}).textContent")

    def set(self, name, value):
        self.value(f"byId({name!r}).value = {value!r}; byId({name!r}).onchange?.()")

    def row(self, n):
        return self.value(f"new TextDecoder().decode(v.family.row({n}))")

    def point(self, place):
        return self.value(f"""{{
            v.draw();
            const [[x, y], box] = [{place}, v.canvas.getBoundingClientRect()];
            [box.left + x, box.top + y];
        }}""")

    def tip(self):
        return self.value("byId('tip').hidden ? '' : byId('tip').textContent").replace("\xa0", " ")

    def tip_at(self, place):
        self.mouse("Moved", *self.point(place))
        return self.tip()

    def click_on(self, place, **more):
        self.click_at(*self.point(place), **more)

    def listed(self, card):
        rows = f"[...document.querySelectorAll('#{card} tbody tr')]"
        cells = self.value(f"{rows}.map((row) => [...row.cells].map((cell) => cell.textContent))")
        return [[text.replace("\xa0", " ") for text in row] for row in cells]

    def drawn_texts(self):
        return [text for text, *_ in self.value("painted().texts")]

    def copied(self):
        self.click("#copy")
        return self.value("navigator.clipboard.readText()")


def cell(node, column):
    return f"[v.x(v.slotOf({column}) + 0.5), v.y(v.places[{node}] + 0.5)]"


def name(node):
    return f"[v.treeWidth + 26, v.y(v.places[{node}] + 0.5)]"


def tick_box(node):
    return f"[v.treeWidth + 9, v.y(v.places[{node}] + 0.5)]"


def dot(node):
    return f"[v.treeX(v.depths[{node}]), v.y(v.places[{node}] + 0.5)]"


def mark(node):
    return f"(({{ x, y }}) => [x, y])(v.targets.find((at) => at.events?.[0].node === {node}))"
