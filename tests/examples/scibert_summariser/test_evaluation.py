import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from examples.scibert_summariser.evaluation.baselines import Method, first_sentences, key_phrases
from examples.scibert_summariser.evaluation.grades import correlate, read_grades
from examples.scibert_summariser.evaluation.metrics import Result, measure
from examples.scibert_summariser.files import InputError
from examples.scibert_summariser.model.labels import best_threshold
from examples.scibert_summariser.papers import Paper, Sentence
from tests.examples.scibert_summariser import invented


def paper_with(highlights):
    texts = ["We propose tea."] * highlights + ["It rains."] * (4 - highlights)
    return Paper(id=f"p{highlights}", sentences=[Sentence(text=text) for text in texts])


KNOWN = [paper_with(count) for count in range(4)]


def test_every_figure_of_a_small_paper():
    labels = [True, True, None, False, False, False, False, False, True, True]
    paper = Paper(id="p", sentences=[Sentence(text="s", label=label) for label in labels])
    paper.sentences[0].kind = "title"
    paper.sentences[-1].label = False

    result = measure(Method(first_sentences, -4), [paper])

    assert result == Result(
        positive_f1=pytest.approx(2 / 3),
        macro_f1=pytest.approx((2 / 3 + 5 / 6) / 2),
        precision_at_7=pytest.approx(2 / 7),
        precision_at_7_without_titles=pytest.approx(2 / 7),
        confusion=[[5, 1], [1, 2]],
    )
    paper.sentences[-2].label = False
    assert measure(Method(first_sentences, -4), [paper]).precision_at_7_without_titles == 1 / 7


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1, max_size=12))
def test_no_threshold_beats_the_best(pairs):
    labels, scores = map(np.array, zip(*pairs, strict=True))

    def macro_f1(cut):
        return f1_score(labels, scores >= cut, labels=[0, 1], average="macro", zero_division=0)

    threshold, best = best_threshold(labels, scores)

    assert best == pytest.approx(macro_f1(threshold))
    assert best == pytest.approx(max(map(macro_f1, set(scores))))


@pytest.mark.parametrize(
    "table",
    [
        "paper,grade\np0,D\np1,C\np3,B\np2,A\n",
        "\ufeffGrades, spring\n\n Grade ;Note;PAPER\nd;dull, long;p0\n;;\nc;;p1\nb;;p3\n a ;;p2",
        'paper\tgrade\r\n"p0"\tD\r\np1\tC\r\np3\tB\r\np2\tA\r\n',
    ],
)
def test_grades_correlate_with_the_share_of_highlights(tmp_path, table):
    (tmp_path / "grades.csv").write_bytes(table.encode())

    correlation = correlate(Method(key_phrases, 1), read_grades(tmp_path / "grades.csv", KNOWN))

    assert correlation.shares_by_grade == {"D": [0], "C": [0.25], "B": [0.75], "A": [0.5]}
    assert str(correlation) == "0.80 (p = 0.2)"


def test_a_graded_paper_may_be_a_file_and_equal_shares_give_no_figure(tmp_path):
    (tmp_path / "new.pdf").write_bytes(invented.paper_as_pdf(7))
    (tmp_path / "grades.csv").write_text("paper,grade\np0,D\np1,C\nnew.pdf,A")

    graded = read_grades(tmp_path / "grades.csv", KNOWN)

    assert graded[2][0].title == invented.paper(7).title
    assert "undefined" in str(correlate(Method(key_phrases, 99), graded))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("p0,A\np1,B", "needs a header row"),
        ("paper,grade\np0,A\np1,B+", "line 3: 'p1' has the grade 'B\\+'"),
        ("paper,grade\np0,A\np0,B", "line 3: 'p0' is graded twice"),
        ("paper,grade\nlost.pdf,A", "line 2: 'lost.pdf' is no labelled paper"),
        ("paper,grade\np0,A\np1,A\np2,A", "two different grades"),
    ],
)
def test_unusable_grades_name_the_cause(tmp_path, table, cause):
    (tmp_path / "grades.csv").write_text(table)

    with pytest.raises(InputError, match=cause):
        read_grades(tmp_path / "grades.csv", KNOWN)
