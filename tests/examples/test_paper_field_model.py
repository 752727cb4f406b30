import pytest

from examples.paper_field.data import DataError
from examples.paper_field.model import FieldModel, cross_validate
from tests.examples.papers import KEYWORDS, invent

TITLES = ["Fugue notes", "", "why basalt today", "unheard words", "more otters, basalt, basalt"]


@pytest.fixture(scope="module")
def model():
    return FieldModel(cross_validate(invent()).best_estimator_)


@pytest.mark.parametrize("field_count", [2, 3])
def test_predictions_equal_those_of_scikit_learn(field_count):
    papers = invent(dict(list(KEYWORDS.items())[:field_count]))
    papers.append(papers[0])  # Unequal fields give the bias something to say.
    pipeline = cross_validate(papers).best_estimator_

    predictions = FieldModel(pipeline).predict(TITLES)

    assert [p["label"] for p in predictions] == pipeline.predict(TITLES).tolist()
    expected = pipeline.predict_proba(TITLES).max(axis=1)
    assert [p["confidence"] for p in predictions] == pytest.approx(expected)


def test_a_title_gets_the_same_answer_alone_and_in_a_batch(model):
    assert model.predict(TITLES) == [model.predict([title])[0] for title in TITLES]


def test_the_explanation_has_only_words_that_favour_the_winner_strongest_first(model):
    contested, unknown = model.predict(["notes: otters, basalt, basalt", "unheard words"])

    assert contested["label"] == "geology"
    assert contested["explanation"][0] == "basalt"
    assert "otters" not in contested["explanation"]
    assert unknown["explanation"] == []


@pytest.mark.parametrize("papers", [invent({"music": "fugue"}), invent()[::3]])
def test_too_few_titles_are_refused(papers):
    with pytest.raises(DataError, match="at least two fields with 3 titles"):
        cross_validate(papers)
