"""report.html in Chromium, by mouse and keyboard. One file, so that the browser starts once."""

import base64
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

import fastehmm
from fastehmm import Tree
from fastehmm.history.rows import Rows, with_unique_names
from fastehmm.io.trees import parse_tree
from fastehmm.models.alphabets import PROTEIN
from fastehmm.report import data
from support.alignments import cells_of
from support.browser import browser
from support.reconstructions import AWKWARD_NAMES, confidence_of, reconstruction_of, rows_of, small
from support.reports import Report, cell, dot, mark, name, tick_box, written

CONTROL = 2  # a bit of DevTools' modifiers
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    program = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with browser(program, tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def show(page, tmp_path):
    yield lambda result, **size: Report(page, written(result, tmp_path), **size)
    page.value("v.draw()")
    assert not page.errors()


def doubtful(names=("top", "ab", "a", "b", "c"), **fields):
    """Node 1 is AC-GTA, and only its columns 3 and 4 are in doubt."""
    result = small(names, **fields)
    assert result.posteriors.starts[1:3].tolist() == [5, 11]
    result.posteriors.presence[9:15] = 1, 1, 0.4, 1, 1, 1
    result.posteriors.residues[9:15] = np.eye(4)[[0, 1, 3, 2, 3, 0]]
    result.posteriors.residues[12] = 0.02, 0.3, 0.5, 0.18
    return result


def ladder(leaves, width, names=None):
    """Random proteins with a few gaps. The ancestors come first."""
    parents = [*range(-1, leaves - 1), *range(leaves - 2, -1, -1)]
    letters = np.random.default_rng(0).choice([*"ARNDCQEGHILKMFPSTWYV-"], (len(parents), width))
    tree = Tree(
        parents, [None] + [0.1] * (len(parents) - 1), names and [None] * (leaves - 1) + names
    )
    return reconstruction_of(rows_of(tree, list(map("".join, letters))), PROTEIN)


def texts_in(path):
    return [text.text or "" for text in ElementTree.parse(path).iter(f"{SVG}text")]


def letters_among(texts):
    return "".join(text for text in texts if re.fullmatch("[A-Z]", text))


def test_the_page_reads_back_every_cell(show):
    random = np.random.default_rng(0)
    lengths = [1, 1, 1, 2, 7, 8, 9, 127, 128, 129, 255, 256, 257]
    runs = zip(random.choice(list("AC-?-N"), 99), random.choice(lengths, 99), strict=True)
    text = "".join(str(letter) * int(length) for letter, length in runs)
    texts = [text[start : start + 3000] + "-" * 17_000 + "G" for start in range(0, 2500, 500)]
    result = reconstruction_of(rows_of(Tree([-1, 0, 1, 1, 0]), texts))
    report = show(result)
    for n in (3, 4, 2, 2, 0, 1):
        assert report.row(n) == texts[n]
    doubts = dict(report.value("[...v.family.doubts(1)].map(([c, at]) => [c, v.family.doubt(at)])"))
    node = result.history.names[1]
    presence, residues = 100 * result.presence(node), 100 * result.residues(node)
    for column, letter in enumerate(texts[1]):
        if column in doubts:
            options = {chr(byte): chance for byte, chance in doubts[column]["options"]}
            found = [doubts[column]["presence"], *(options.get(base, 0) for base in "ACGT")]
            assert np.abs(np.subtract(found, [presence[column], *residues[column]])).max() < 0.501
            assert letter not in "ACGT" or next(iter(options)) == letter
        elif letter == "-":
            assert presence[column] < 0.501
        else:
            assert min(presence[column], residues[column].max()) > 99.499


def test_missing_ends_are_shown_as_missing(show):
    history = rows_of(Tree([-1, 0, 0]), ["ACGTACGT", "--G-AC--", "A--TAC--"])
    report = show(reconstruction_of(history, extents={history.names[1]: range(2, 7)}))
    shown = [report.row(n) for n in (1, 2)]
    assert shown == ["??G-AC-?", "A--TAC--"]
    assert report.value("new Set([GAP, MISSING, 65].map((x) => v.shade(true, x))).size") == 3
    assert "Missing data" in report.text("legend")
    report.click_on(name(1))
    assert report.copied() == f">{history.names[1]}\nGAC\n"
    assert "Missing data" not in show(reconstruction_of(history)).text("legend")


def test_tooltips_shading_and_lists(show):
    report = show(doubtful(AWKWARD_NAMES, confidence=confidence_of(6)))
    assert report.value("[...v.nodes]") == [2, 1, 3, 0, 4]
    assert report.tip_at(cell(1, 3)).splitlines() == [
        *(AWKWARD_NAMES[1], "Column 4: G, site 3", "Present: 100%"),
        "If present: G 50%, C 30%, T 18%, A 2%",
    ]
    assert "whole column: 4%\nIn its residue pairs: 20%" in report.tip_at("[v.x(1.5), v.top - 5]")
    place = "v.x(0), v.y(1) + 2, 6 * v.cellWidth, 1"
    line = report.value(f"[...v.canvas.getContext('2d').getImageData({place}).data]")
    sure, _, absent, other, *_ = np.reshape(line, (6, -1, 4))[:, 1].tolist()
    assert sure == [0xD9, 0xE5, 0xF5, 255]
    assert absent[1] < absent[0] < absent[2]  # violet
    assert other[0] > other[1] > other[2]  # amber

    assert [row[0] for row in report.listed("events")] == [AWKWARD_NAMES[n] for n in (1, 2, 4)]
    for _ in range(2):
        report.click("[data-key=first]")
    assert [row[2] for row in report.listed("events")] == ["6", "3", "2–4"]
    report.set("event-kind", "deletion")
    assert [(row[0], row[5]) for row in report.listed("events")] == [("$data", "CG")]
    report.type_in("#search", "</SCRIPT>")
    assert [report.text("matches"), report.text("chosen")] == ["1 of 1", AWKWARD_NAMES[0]]
    report.click("#ancestors")
    assert report.value("[[...v.nodes], [...v.places]]") == [[2, 3, 4], [1.25, 0.5, 0, 1, 2]]
    report.click("#lengths")
    assert report.value("[...v.depths]") == [0, 1, 2, 2, 2]


def test_events_from_align_show_the_chance_of_one_nearby(show):
    events = [event._replace(probability=0.3).with_nearby(0.8) for event in small().events]
    report = show(small(events=events, confidence=confidence_of(6)))
    assert report.listed("events")[2][4:] == ["30%", "80%", "CG"]
    assert report.text("nearby") == "Nearby"
    assert "30%, or 80% nearby" in report.tip_at(mark(4))


def test_any_nodes_sequence_is_copied_or_downloaded(show, tmp_path):
    report = show(small(AWKWARD_NAMES, name="rbcL"))
    assert report.copied() == f">{AWKWARD_NAMES[0]}\nACGT\n"
    report.click_on(name(4))
    saved = report.download("#download", tmp_path)
    assert (saved.name, saved.read_text()) == ("rbcL._data.fa", ">$data\nAT\n")
    report.click_on(dot(1))
    report.set("form", "aligned")
    assert report.copied() == f">{AWKWARD_NAMES[1]}\nAC-GTA\n"
    report.click_on(name(2))
    report.value("window.own = navigator.clipboard; delete Navigator.prototype.clipboard")
    report.click("#copy")  # as on a page from plain HTTP
    assert report.value("own.readText()") == f">{AWKWARD_NAMES[2]}\nACTGTA\n"


def test_the_view_and_the_family_are_saved_as_svg(show, tmp_path):
    names = [*AWKWARD_NAMES, "a\x01b", "long_" * 30]
    result = ladder(7, 200, names)
    report = show(result)
    rows = [result.history[result.history.names[n]] for n in report.value("[...v.nodes]")]
    texts = texts_in(report.download("#save-family", tmp_path))
    assert letters_among(texts) == "".join(rows).replace("-", "")
    assert {text.replace("\x01", "\ufffd") for text in names} < set(texts)
    assert {"Insertion", "Ancestor", "Residue 100%", report.value("document.title")} < set(texts)

    report.set("colouring", "letters")
    room = report.value("v.scrollTo(50 * v.cellWidth, 0); Math.round(v.slotAt(v.width))")
    texts = texts_in(report.download("#save-view", tmp_path))
    assert 60 < room < 200
    assert letters_among(texts[: texts.index("Insertion")]) == "".join(
        row[50:room].replace("-", "") for row in rows
    )
    assert "AILMV" in texts


def test_print_has_the_whole_family_and_long_lists(show):
    result = ladder(41, 80)
    report = show(result)
    report.value("""addEventListener("beforeprint", () => (window.onPaper = {
        texts: [...document.querySelectorAll("[font-family*=mono]")].map((row) => row.textContent),
        events: document.querySelectorAll("#events tbody tr").length,
    }))""")
    pdf = base64.b64decode(report.call("Page.printToPDF", pageRanges="1-2")["data"])
    assert b"/Subtype /Image" not in pdf
    printed = report.value("onPaper")
    everything = "".join(result.history.values()).replace("-", "")
    assert sorted("".join(printed["texts"])) == sorted(everything)
    assert printed["events"] == min(500, len(result.events)) > len(report.listed("events")) == 12


def test_selected_leaves_give_their_common_ancestor_and_its_uncertain_sites(show):
    report = show(doubtful())
    report.click_on(tick_box(2))
    report.click_on(name(3), modifiers=CONTROL)
    assert report.text("chosen") == "ab"
    assert report.text("role").startswith("common ancestor of the 2 selected")
    assert report.listed("sites") == [
        ["3", "–", "gap", "40%", "T 100%"],
        ["4", "3", "G", "100%", "G 50%, C 30%, T 18%, A 2%"],
    ]
    for button, number in (("after", 1), ("after", 2), ("after", 1), ("before", 2)):
        report.click(f"#site-{button}")
        assert report.text("site-count") == f"{number} of 2 uncertain sites"
        assert report.tip().startswith(f"ab\nColumn {number + 2}:")
    report.set("sureness", "50")
    assert [row[0] for row in report.listed("sites")] == ["4"]
    for expected in ("top", "ab"):
        report.click_on(tick_box(4))
        assert report.text("chosen") == expected
    report.click("#unpick")
    report.type_in("#search", "c, b")
    report.click("#pick-matches")
    assert report.value("[v.node, [...v.picked]]") == [0, [4, 3]]


def test_cells_are_reached_by_keyboard(show):
    report = show(doubtful())
    report.value("byId('zoom').focus()")
    report.press("Tab", "ArrowRight")
    assert report.tip() == report.text("spoken") == "a\nColumn 1: A, site 1"
    report.press(" ", "ArrowDown", "ArrowDown", " ", "End")
    assert [report.text("chosen"), report.tip()] == ["ab", "b\nColumn 6: A, site 5"]
    report.press("n", "n", "p", "ArrowLeft")
    assert report.tip() == "ab\nColumn 2: C, site 2\nProbability: 100%"
    report.press("PageDown", "Enter", "Escape")
    assert [report.text("chosen"), report.tip()] == ["c", ""]

    report = show(ladder(30, 200))
    report.value("v.scroller.focus()")
    report.press("Home", "End", "PageDown", "PageDown")
    assert "Column 200" in report.tip()
    assert report.value("v.x(200) <= v.width + 1 && v.y(59) <= v.height + 1")


def test_hidden_ancestors_keep_their_tooltips_and_lose_their_boxes(show):
    report = show(doubtful())
    boxes = "painted().shapes.filter(({ width }) => width === 3).length"
    report.click_on(mark(1))
    assert report.value(boxes) == 1
    report.click("#ancestors")
    assert report.value(boxes) == 0
    assert report.tip_at(dot(1)).startswith("ab\nAncestor of 2 leaves")
    assert report.tip_at(dot(0)).startswith("top\nAncestor of 3 leaves")
    report.click_on(dot(1))
    assert report.value("[v.node, v.withAncestors]") == [1, False]


def test_it_opens_on_residues(show):
    texts = ["-" * 300 + "ACGT" * 50] * 4 + ["A" * 300 + "ACGT" * 50]
    report = show(reconstruction_of(rows_of(Tree([-1, 0, 1, 1, 0]), texts)))
    assert report.value("[v.slotAt(v.left), v.columns.length]") == [300, 500]


def test_columns_that_are_nearly_empty_are_hidden_and_marked(show):
    texts = ["A-----" * 100] * 21 + ["ACCCCC" * 100]
    report = show(reconstruction_of(rows_of(Tree([-1] + [0] * 21), texts)))
    assert report.value("[...v.columns]") == list(range(0, 600, 6))
    assert "500 of 600 columns hidden" in report.text("legend")
    assert "25" in report.drawn_texts()  # the fifth column that is shown
    [ticks] = report.value("painted().shapes.filter(({ path }) => path.includes('h2v14'))")
    assert {float(y) for y in re.findall(r"M\S+ ([\d.]+)", ticks["path"])} == {
        report.value("v.y(21) + 1")
    }
    report.click("#events tbody tr")
    assert report.value("[...v.columns.subarray(0, 8)]") == [0, 1, 2, 3, 4, 5, 6, 12]
    report.set("columns", "0")
    assert "hidden" not in report.text("legend")


def test_the_names_column_fits_its_names_and_can_be_widened(show):
    usual, long = "A0A0B4J2F0_HUMAN/123-456_isoform_2", "Influenza_A_virus_" * 5 + "2009"
    assert usual in show(small(("top", "ab", usual, "b", "c"))).drawn_texts()
    report = show(small(("top", "ab", long, "b", "c")))
    assert any(re.fullmatch("Influenza.*….*2009", text) for text in report.drawn_texts())
    x, y = report.middle_of("#names-edge")
    for kind, shift in (("Pressed", 0), ("Moved", 350), ("Released", 350)):
        report.mouse(kind, x + shift, y, button="left")
    assert long in report.drawn_texts()
    report.press(*["ArrowLeft"] * 15)
    assert long not in report.drawn_texts()
    report.click_at(*report.middle_of("#names-edge"), clickCount=2)
    assert long in report.drawn_texts()


@pytest.mark.parametrize("width", [390, 800, 1200])
def test_no_number_is_clipped(show, width):
    tree = parse_tree("((Influenza_A_virus_H1N1_California_2009:0.01,b:0.02):0.03,c:0.04);")
    rows = {tree.names[n]: "ACGT" * 300 + end for n, end in ((2, "ACG"), (3, "A-G"), (4, "T--"))}
    result = fastehmm.reconstruct(rows, tree, keep_lengths=True)
    events = [event.with_nearby(1.0) for event in result.events]
    result = type(result)(**vars(result) | {"events": events, "confidence": confidence_of(1203)})
    report = show(result, width=width)
    report.click("#events tbody tr")
    clipped = report.value("""{
        const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        const [range, clipped] = [new Range(), []];
        while (walker.nextNode()) {
            const holder = walker.currentNode.parentElement;
            if (holder.closest("script, .unseen, #tip")) continue;
            range.selectNode(walker.currentNode);
            const { right } = (holder.closest("td, th") ?? document.body).getBoundingClientRect();
            const card = (holder.closest(".card") ?? document.body).getBoundingClientRect();
            const end = range.getBoundingClientRect().right;
            if (end > Math.min(right, card.right) + 1) clipped.push(holder.textContent);
        }
        clipped;
    }""")
    assert not clipped
    assert report.value("document.documentElement.scrollWidth") <= width
    assert report.value("""Array.from({ length: 30 }, (_, step) => {
        v.scrollTo(12_000 + 4 * step, 0);
        const numbers = painted().texts.filter(([text, , y]) => y < RULER && /^1,/.test(text));
        return numbers.length && numbers.every(([text, x]) => {
            const half = textWidth(text, SMALL_TEXT) / 2;
            return v.left <= x - half && x + half <= v.width;
        });
    }).every(Boolean)""")


def test_a_whole_name_matches_only_itself_and_spaces_are_trimmed(show):
    names = ["seq1_x", "seq12_x", "Homo", "Homo_b", "p, q"] + [f"leaf{n}" for n in range(18)]
    report = show(ladder(23, 60, names))
    report.type_in("#event-name", " node2 ")
    assert {row[0] for row in report.listed("events")} == {"node2"}
    for text, expected in {
        "  node2 ": ["node2"],
        "NODE2": ["node2"],
        "de2": ["node2"],
        "seq1": ["seq1_x"],
        "seq": ["seq1_x", "seq12_x"],
        "homo": ["Homo"],
        "p, q": ["p, q"],
        "Homo_b ,leaf1,": ["Homo_b", "leaf1"],
        " ": [],
    }.items():
        report.type_in("#search", text)
        assert report.value("[...v.matches].map((n) => v.family.names[n])") == expected
    assert report.text("matches") == ""


GENES = {
    "a": "ATGGCTAAAGATCTGTTCTGGTAA",
    "b": "ATGGCCAAAGATCTNTTCTGGTGA",
    "c": "ATGGCAAGA---CTGTTCTGGTAG",
    "d": "atggcgagagatctgttctggtaa",
}


def test_codons_are_shown_and_copied_as_dna_or_protein(show, monkeypatch):
    monkeypatch.setattr(data, "MOST_DOUBT_BYTES", 0)
    model = fastehmm.Parameters(
        alphabet="codon", kappa=2, omega=(0.1, 2), omega_weights=(0.8, 0.2), ins_rate=0.1
    )
    tree = "((a:0.1,b:0.1)ab:0.1,(c:0.1,d:0.1)cd:0.1)top;"
    result = fastehmm.reconstruct(GENES, tree, model, keep_lengths=True)
    report = show(result)
    assert {"ATG", "CTN", "TGA", "TAG", "dN/dS"} < set(report.drawn_texts())
    alanines = {report.value(f"v.shade(true, v.family.row({n})[1])") for n in (2, 3, 5, 6)}
    assert alanines == {report.value("pixel(AMINO_ACIDS.AILMV)")}
    omega = result.sites.components[2] @ (0.1, 2)
    assert f"dN/dS: {omega:.2f}" in report.tip_at("[v.x(2.5), v.top - 5]")
    chance = re.search(r"GC. \(A\).*amino acids: A (\d+)%", report.tip_at(cell(0, 1)), re.DOTALL)
    assert int(chance[1]) > 95
    assert [row[0] for row in report.listed("sites")] == ["2", "3"]
    report.click("#translated")
    assert [row[0] for row in report.listed("sites")] == ["3"]
    assert letters_among(report.drawn_texts()).startswith("MAKDLFW")

    report.click_on(name(5))
    forms = GENES["c"].replace("-", ""), "MARLFW*", GENES["c"], "MAR-LFW*"
    for form, text in zip(("plain", "protein", "aligned", "aligned protein"), forms, strict=True):
        report.set("form", form)
        assert report.copied() == f">c\n{text}\n"


def test_a_users_tokens_stay_text_and_columns_show_their_rates(show):
    tokens = ["helix", "<b>", "βturn"]
    subst = fastehmm.jc69(fastehmm.Alphabet(tokens)).with_gamma(0.5)
    rows = {"a": tokens * 2, "b": [*tokens, "helix", "-", "helix"]}
    result = fastehmm.reconstruct(rows, "(a:0.1,b:0.1);", fastehmm.Parameters(subst=subst))
    report = show(result)
    assert set(tokens) < set(report.drawn_texts())
    assert report.value("v.cellWidth > textWidth('βturn', { size: 11.5, face: MONO })")
    assert f"rate: {result.sites.rates[5]:.2f}" in report.tip_at("[v.x(5.5), v.top - 5]")
    report.click_on(name(2))
    assert report.copied() == ">b\nhelix <b> βturn helix helix\n"
    report.set("colouring", "letters")
    assert "".join(tokens) in report.text("legend")


def test_what_a_large_report_leaves_out_it_says(show, monkeypatch, tmp_path):
    monkeypatch.setattr(data, "MOST_DOUBT_BYTES", 0)
    report = show(doubtful())
    assert "leaves out those under 20%" in report.value("document.body.innerText")
    assert report.tip_at(cell(1, 3)).endswith("If present: G 50%, C 30%")
    assert report.tip_at(cell(1, 0)).endswith("Probability: over 80%")
    assert report.value("[...byId('sureness').options].map(({ value }) => value)") == ["80", "50"]
    assert any("over 80%" in text for text in texts_in(report.download("#save-view", tmp_path)))


def test_a_deep_ladder_of_ten_thousand_leaves(show, tmp_path):
    depth = 10_000
    parents = [*range(-1, depth), *range(depth - 1, -1, -1)]
    letters = np.full((len(parents), 400), ord("-"), np.uint8)
    letters[:, :40] = letters[depth, 350:353] = ord("A")
    tree = with_unique_names(Tree(parents, [None] + [0.1] * 2 * depth))
    report = show(reconstruction_of(Rows(tree, cells_of(letters))))
    assert sorted(report.value("[...v.nodes]")) == list(range(len(parents)))
    report.set("columns", "0")
    report.click("#fit")
    assert report.value("v.x(400) <= v.width && v.y(v.nodes.length) <= v.height")
    report.click("#events tbody tr")
    assert report.value("v.scale === 1 && v.left < v.x(350) && v.x(353) < v.width")
    assert "Inserts AAA at columns 351–353" in report.tip_at(mark(depth))
    figure = report.download("#save-family", tmp_path)
    assert any(text.startswith("An overview of 20,001 rows") for text in texts_in(figure))
    assert "would take over 50 pages" in report.value(
        "onbeforeprint(); byId('printed').textContent"
    )


@pytest.mark.parametrize(("parents", "row"), [([-1, 0, 0], ""), ([-1], "AC"), ([-1, 0, 1], "A")])
def test_the_smallest_families(show, parents, row):
    report = show(reconstruction_of(rows_of(Tree(parents), [row] * len(parents))))
    assert report.value("v.nodes.length") == len(parents)
    assert "No events" in report.text("events")
    report.value("v.scroller.focus(); onbeforeprint()")
    report.press("ArrowDown", "End", "n")
    figures = "[figureOfFamily(v), figureOf(sceneOfView(v)), byId('printed')]"
    assert not re.search("NaN|Infinity", report.value(f"{figures}.map((f) => f.outerHTML).join()"))
