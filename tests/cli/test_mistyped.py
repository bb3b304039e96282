"""A mistyped command gets a suggestion."""

import pytest

from support.command import refusal_of


@pytest.mark.parametrize(
    ("word", "ending"),
    [
        ("algin", " Did you mean 'align'?"),
        ("Ancestors", " Did you mean 'ancestor'?"),
        ("s", " Did you mean 'score' or 'simulate'?"),
        ("help", " Did you mean '--help'?"),
        ("my seqs.fa", " To align it: fastehmm align 'my seqs.fa'"),
        ("zzz", ""),
    ],
)
def test_suggestions(word, ending, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my seqs.fa").touch()
    assert refusal_of(word).endswith(f"Error: No such command {word!r}.{ending}\n")
