"""Plain Newick and Nexus text is split as DendroPy splits it."""

from hypothesis import given, strategies as st

from fastehmm.io.tokens import statements


@given(st.text("ab_1.-(),:;=]{}#*\\ \t\n\f\xa0\u2028δ"), st.sampled_from(["(),:;", "(),:;="]))
def test_a_comment_at_the_end_changes_nothing(text, marks):
    assert list(statements(text, marks)) == list(statements(text + " [comment]", marks))
