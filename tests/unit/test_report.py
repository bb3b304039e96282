"""report.html, as text and in a browser."""

import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest

from fastehmm import Tree
from fastehmm.history.results import Estimate
from fastehmm.history.rows import Rows, with_unique_names
from fastehmm.io.results import summary
from fastehmm.report import write_report
from support.alignments import cells_of
from support.browser import browser
from support.reconstructions import AWKWARD_NAMES, confidence_of, reconstruction_of, rows_of, small


def written(result, folder):
    with open(folder / "report.html", "wb") as file:
        write_report(result, summary(result), file)
    return folder / "report.html"


class Markup(HTMLParser):
    """The tags, and the text that shows without JavaScript."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.lasttag not in ("script", "style") and text.strip():
            self.texts.append(text)


def test_the_model_is_plain_html(tmp_path):
    estimates = {
        "ins_rate": Estimate(0.02, 0.0125, 0.0375),
        "del_rate": Estimate(0.0, 0.0, np.inf),
        "kappa": Estimate(2.0, np.nan, np.nan),
    }
    result = small(estimates=estimates, exact=False, facts={"tree_estimated": True})
    text = "|".join(Markup(written(result, tmp_path)).texts)
    assert "Indel model|TKF92|Insertion rate|0.02|0.0125 to 0.0375" in text
    assert "Deletion rate|0|0 or more" in text
    assert "Kappa|2|not determined" in text
    assert "Log-likelihood (approximate)|−1,234.50" in text
    assert "Tree estimated|yes" in text


def test_users_text_adds_no_markup_and_nothing_is_fetched(tmp_path):
    plain = Markup(written(small(notes=list("abcde"), facts={"a": "b"}), tmp_path))
    facts = {AWKWARD_NAMES[0]: AWKWARD_NAMES[3]}
    path = written(small(AWKWARD_NAMES, notes=AWKWARD_NAMES, facts=facts), tmp_path)
    awkward = Markup(path)
    assert awkward.tags == plain.tags
    assert set(AWKWARD_NAMES) <= set(awkward.texts)
    assert not re.search(r"https?:|src=|href=|url\(|@import", path.read_text(encoding="utf-8"))


def test_gaps_take_little_room(tmp_path):
    base = written(small(), tmp_path).stat().st_size
    history = rows_of(Tree([-1, 0, 0]), ["A" + "-" * 1_000_000 + "C"] * 3)
    assert written(reconstruction_of(history), tmp_path).stat().st_size < base + 1000


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with browser(program, tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def show(page, tmp_path):
    def show(result):
        page.open(written(result, tmp_path))
        page.value("started.then((viewer) => { window.v = viewer; v.draw(); })")
        return page

    yield show
    page.value("v.draw()")
    assert not page.errors()


def set_control(page, name, **values):
    page.value(f"""{{
        const control = Object.assign(byId({name!r}), {json.dumps(values)});
        for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
        v.draw();
    }}""")


def point_at(page, place, action="mousemove"):
    """The tooltip after a mouse event at `place`, which is script for the canvas's [x, y]."""
    return page.value(f"""{{
        const [[x, y], box] = [{place}, v.canvas.getBoundingClientRect()];
        const where = {{ clientX: box.left + x, clientY: box.top + y }};
        v.canvas.dispatchEvent(new MouseEvent({action!r}, where));
        byId("tip").textContent;
    }}""")


def listed_events(page):
    return page.value("[...byId('event-rows').rows].map(r => [...r.cells].map(c => c.textContent))")


def test_missing_ends_are_shown_as_missing(show):
    history = rows_of(Tree([-1, 0, 0]), ["ACGTACGT", "--G-AC--", "A--TAC--"])
    result = reconstruction_of(history, extents={history.names[1]: range(2, 7)})
    page = show(result)
    shown = [page.value(f"letter(...v.family.row({n}, 0, 8).letters)") for n in (1, 2)]
    assert shown == ["??G-AC-?", "A--TAC--"]
    assert page.value("new Set([GAP, MISSING, 65].map((x) => v.shade(true, x, -1))).size") == 3
    assert page.value("byId('missing').textContent") == "Missing data"
    assert show(reconstruction_of(history)).value("byId('missing') === null")


def test_the_page_reads_back_every_cell(show):
    random = np.random.default_rng(0)
    lengths = [1, 1, 1, 2, 7, 8, 9, 127, 128, 129, 255, 256, 257]
    runs = zip(random.choice(list("AC-?-N"), 99), random.choice(lengths, 99), strict=True)
    text = "".join(str(letter) * int(length) for letter, length in runs)
    texts = [text[start : start + 3000] for start in range(0, 2500, 500)]
    result = reconstruction_of(rows_of(Tree([-1, 0, 1, 1, 0]), texts))
    page = show(result)
    for n, first, stop in [(0, 0, 3000), (1, 700, 2100), (4, 2999, 3000)]:
        row = f"v.family.row({n}, {first}, {stop})"
        assert page.value(f"letter(...{row}.letters)") == texts[n][first:stop]
    entries = page.value("""[...v.family.row(1, 0, 3000).entries].map(
        (at) => at < 0 ? [0, 65, 0] : [...v.family.bytes.subarray(at, at + 3)])""")
    presence, symbols, probabilities = np.array(entries).T
    indices = ["ACGT".index(chr(symbol)) for symbol in symbols]
    name = result.history.names[1]
    assert presence == pytest.approx(100 * result.presence(name), abs=0.501)
    expected = result.residues(name)[range(3000), indices]
    assert probabilities == pytest.approx(100 * expected, abs=0.501)
    assert expected == pytest.approx(result.residues(name).max(1))


def test_tooltips_shading_and_lists(show):
    result = small(AWKWARD_NAMES, confidence=confidence_of(6))
    result.posteriors.presence[4:7] = 1, 0.6, 1
    result.posteriors.residues[4:7] = [1, 0, 0, 0], [0, 1, 0, 0], [0, 0.3, 0.5, 0.2]
    page = show(result)
    assert page.value("[...v.nodes]") == [2, 1, 3, 0, 4]
    assert point_at(page, "[v.x(3.5), v.y(3.5)]") == (
        f"{AWKWARD_NAMES[0]}\nColumn 4: G\nPresent: 100%\nIf present: G 50%, C 30%"
    )
    assert "this column: 4%\nIts residue pairs: 20%" in point_at(page, "[v.x(1.5), v.top - 5]")
    line = page.value("[...v.pen.getImageData(v.x(0), v.y(3) + 1, 6 * v.cellWidth, 1).data]")
    sure, absent, _, other, *_ = np.reshape(line, (6, -1, 4))[:, 5].tolist()
    assert sure == [0xD9, 0xE5, 0xF5, 255]
    assert absent[1] < absent[0] < absent[2]  # violet
    assert other[0] > other[1] > other[2]  # amber

    assert [row[0] for row in listed_events(page)] == [AWKWARD_NAMES[n] for n in (1, 2, 4)]
    page.value("for (const _ of 'ab') document.querySelector('[data-key=first]').click()")
    assert [row[2] for row in listed_events(page)] == ["6", "3", "2–4"]
    set_control(page, "event-kind", value="deletion")
    assert [(row[0], row[5]) for row in listed_events(page)] == [("$data", "CG")]
    set_control(page, "search", value="</SCRIPT>")
    assert page.value("[byId('matches').value, v.chosen.node]") == ["1 of 1", 0]
    set_control(page, "ancestors", checked=False)
    assert page.value("[[...v.nodes], [...v.places]]") == [[2, 3, 4], [1.25, 0.5, 0, 1, 2]]


def test_events_from_align_show_the_chance_of_one_nearby(show):
    events = [event._replace(probability=0.3).with_nearby(0.8) for event in small().events]
    page = show(small(events=events, confidence=confidence_of(6)))
    assert listed_events(page)[2][4:] == ["30%", "80%", "CG"]
    assert page.value("byId('nearby').textContent") == "Nearby"
    assert "30%, or 80% nearby" in point_at(page, "[v.marks[0].x, v.marks[0].y]")


def test_a_deep_ladder(show):
    depth = 1200
    parents = [*range(-1, depth), *range(depth - 1, -1, -1)]
    letters = np.full((len(parents), 400), ord("-"), np.uint8)
    letters[:, 0] = letters[depth, 350:353] = ord("A")
    tree = with_unique_names(Tree(parents, [None] + [0.1] * 2 * depth))
    page = show(reconstruction_of(Rows(tree, cells_of(letters))))
    assert sorted(page.value("[...v.nodes]")) == list(range(len(parents)))
    page.value("byId('fit').click(); v.draw()")
    assert page.value("v.x(400) <= v.width && v.y(v.nodes.length) <= v.height")
    mark = "[v.marks[0].x, v.marks[0].y]"
    assert "Inserts AAA at columns 351–353" in point_at(page, mark)
    point_at(page, mark, "click")
    assert page.value("v.scale === 1 && v.left < v.x(350) && v.x(353) < v.width")
    assert page.value(f"v.top <= v.y(v.places[{depth}]) && v.y(v.places[{depth}]) < v.height")


@pytest.mark.parametrize(("parents", "row"), [([-1, 0, 0], ""), ([-1], "AC"), ([-1, 0, 1], "A")])
def test_the_smallest_families(show, parents, row):
    page = show(reconstruction_of(rows_of(Tree(parents), [row] * len(parents))))
    assert page.value("[v.nodes.length, byId('event-count').value]") == [len(parents), "No events"]
