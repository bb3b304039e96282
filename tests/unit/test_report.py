"""report.html, as text."""

import re
from html.parser import HTMLParser

import numpy as np
import pytest

import fastehmm
from fastehmm import Tree
from fastehmm.history.results import Estimate
from fastehmm.report._pack import pack_changes
from support.reconstructions import AWKWARD_NAMES, reconstruction_of, rows_of, small
from support.reports import written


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
        "deletions_per_site": Estimate(0.1, 0.05, 0.2),
        "kappa": Estimate(2.0, np.nan, np.nan),
    }
    result = small(estimates=estimates, exact=False, facts={"tree_estimated": True})
    text = "|".join(Markup(written(result, tmp_path)).texts)
    unit = "events per fragment and unit of branch length"
    assert f"Indel model|TKF92|Insertion rate|{unit}|0.02|0.0125 to 0.0375" in text
    assert f"Deletion rate|{unit}|0|0 or more" in text
    assert "Deletions per site|events per site and unit of branch length|0.1|" in text
    assert "A unit of branch length is one substitution per site." in text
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


def test_the_title_names_the_family(tmp_path):
    def title(result):
        return Markup(written(result, tmp_path)).texts[0]

    path, tree = tmp_path / "<b>rbcL.v2.fa", "(a:0.1,b:0.1);"
    path.write_text(">a\nACGTTGCA\n>b\nACGTAGCA\n")
    expected = "<b>rbcL.v2: indel history of 2 DNA sequences"
    assert title(fastehmm.reconstruct(path, tree)) == title(fastehmm.align(path, tree)) == expected
    fastehmm.align_many([path], tmp_path / "many", tree=tree)
    assert Markup(tmp_path / "many/<b>rbcL.v2/report.html").texts[0] == expected
    assert title(small()) == "Indel history of 3 DNA sequences"
    assert title(small(name="caf\udce9")).startswith("caf?: ")  # a file's name that is not UTF-8


def test_gaps_take_little_room(tmp_path):
    base = written(small(), tmp_path).stat().st_size
    history = rows_of(Tree([-1, 0, 0]), ["A" + "-" * 1_000_000 + "C"] * 3)
    assert written(reconstruction_of(history), tmp_path).stat().st_size < base + 1000


def test_what_is_certain_and_inherited_takes_little_room(tmp_path):
    base = written(small(), tmp_path).stat().st_size
    genome = "".join(np.random.default_rng(0).choice(list("ACGT"), 10_000))
    parents = [*range(-1, 50), *range(49, -1, -1)]
    texts = [genome[:n] + "N" + genome[n + 1 :] if n >= 50 else genome for n in range(101)]
    result = reconstruction_of(rows_of(Tree(parents), texts))
    result.posteriors.places[:] = ["ACGT".index(base) for base in genome] * 50
    assert written(result, tmp_path).stat().st_size < base + 10_000


@pytest.mark.parametrize("branch", [(-1, 0), (5, 0), (0, -2), (0, 5)])
def test_only_the_historys_nodes_are_packed(branch):
    with pytest.raises(IndexError):
        pack_changes(small().history.cells, *branch)
