from hypothesis import given
from hypothesis import strategies as st

from dokima.text.passages import passages


@given(st.text("ab .\n。", max_size=400), st.integers(0, 20), st.integers(20, 60))
def test_passages_hold_all_the_text_once_and_none_is_too_long(text, least, most):
    cut = list(passages(text, least, most))
    assert "".join("".join(cut).split()) == "".join(text.split())
    assert all(0 < len(passage) <= most for passage in cut)


def test_cuts_fall_between_sentences_and_lengths_vary():
    cut = list(passages("Here is one more sentence. " * 300, 50, 400))
    assert all(passage.endswith(".") for passage in cut) and len(set(map(len, cut))) > 5
