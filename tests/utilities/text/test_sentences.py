import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai.utilities import get_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["Dr. Lee et al. showed it (see Fig. 3).", "It costs $3.50, e.g. here.", "Really?", "Yes!"],
        ["J. K. Rowling didn't write it.", "The well-known H_2 did"],
    ],
)
def test_splits_and_keeps_the_wording(sentences):
    assert get_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_an_empty_line_breaks_a_sentence(newline):
    text = "A heading\n\nOne line\nand the next.\n".replace("\n", newline)
    assert get_sentences(text) == ["A heading", "One line and the next."]


def test_the_switches():
    text = 'cut off here.\n\n"We don\'t pay 3.5, Bob!"\n\n...\n\nNo ending'
    assert get_sentences(text, ignore_partial=True) == ['"We don\'t pay 3.5, Bob!"']
    assert get_sentences(text, true_case=True, remove_punctuation=True) == [
        "cut off here",
        "we don't pay 3.5 Bob",
        "no ending",
    ]


@given(
    st.text() | st.lists(st.sampled_from([*".!?()\"'\n-é", " ", "It", "is", "Dr."])).map("".join)
)
def test_nothing_but_white_space_is_lost(text):
    assert "".join("".join(get_sentences(text)).split()) == "".join(text.split())


def test_a_long_paragraph_is_split_like_a_short_one():
    sentences = [f"Dr. Lee saw {number} birds in Fig. 2 today." for number in range(2000)]
    assert get_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize("unit", ["a", "a ", ". ", "(A. ", '"a ', "!"])
def test_hostile_repeats_finish(unit):
    assert get_sentences(unit * 5_000 + " end")[-1].endswith("end")
