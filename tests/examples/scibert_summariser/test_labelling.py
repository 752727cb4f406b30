import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.scibert_summariser.files import InputError
from examples.scibert_summariser.labelling import pooling
from examples.scibert_summariser.labelling.agreement import measure_agreement
from examples.scibert_summariser.labelling.corpus import Answer, Answers, read_corpus, write_corpus
from examples.scibert_summariser.labelling.datasets import read_snapshot, split_by_paper
from examples.scibert_summariser.labelling.ncg import read_ncg
from examples.scibert_summariser.papers import Paper, Sentence
from tests.examples.scibert_summariser import invented

CORPUS = (
    '{"format":1,"id":"p","title":"Kettles","sentences":[{"text":"Kettles","pooled":false},'
    '{"text":"It boils.","kind":"body","section":"Results","label":null,'
    '"pooled":true,"labels":{}}]}'
)
ANSWER = '{"format":1,"paper":"p","text":"It boils.","label":true}'


def corpus_of(tmp_path, **votes):
    rows = zip(*votes.values(), strict=True)
    sentences = [{"text": "s", "labels": dict(zip(votes, row, strict=True))} for row in rows]
    (tmp_path / "c.jsonl").write_text(json.dumps({"id": 1, "sentences": sentences}))
    return read_corpus(tmp_path / "c.jsonl")


@pytest.mark.parametrize(
    ("expression", "text", "is_pooled"),
    [
        ("it was not until * that", "It was not until the late 1990s that tea spread.", True),
        ("it was not until * that", "It was not until that.", False),
        ("a well-known", "This is a well - known kettle .", True),
        ("we show", "We shower daily.", False),
        ("unlike cite-", "Unlike (Smith et al., 2019), we boil.", True),
        ("unlike cite-", "Unlike them, we boil.", False),
    ],
)
def test_expressions_match_whole_words_and_slots(expression, text, is_pooled):
    pattern = pooling.compile_expressions({"aim ": {expression}}, ["Aim"])
    paper = Paper(id="p", sentences=[Sentence(text=text)])

    assert pooling.pool(paper, pattern).sentences[0].pooled is is_pooled


@pytest.mark.parametrize("separator", "\t,;")
def test_pooling_reports_its_gain_and_cost(tmp_path, separator):
    table = "Expressions\n\n" + invented.EXPRESSIONS.replace("\t", separator)
    (tmp_path / "aims.tsv").write_text(table)
    expressions = pooling.read_expressions(tmp_path)
    pattern = pooling.compile_expressions(expressions, ["THE AIM OF THE PAPER"])
    paper = invented.paper(0)
    paper.sentences[0].label = True

    report = pooling.describe([paper], [pooling.pool(paper, pattern)])

    assert "Pooled 9 of 25" in report
    assert "16.0% before, 33.3% after" in report
    assert "Recall: 75.0%" in report
    with pytest.raises(InputError, match="Choose from:\n  summary of the results"):
        pooling.compile_expressions(expressions, ["Aims"])


def test_kappa_is_over_the_sentences_that_both_labelled(tmp_path):
    papers = corpus_of(tmp_path, a=[1, 1, 0, 0, 1], b=[1, 0, 0, 0, None], c=[None] * 4 + [1])

    assert list(map(str, measure_agreement(papers))) == [
        "a and b, 4 sentences: kappa 0.50",
        "a and c, 1 sentences: kappa undefined, as every label is the same",
    ]


def test_labels_merge_by_or(tmp_path):
    (paper,) = corpus_of(tmp_path, a=[1, 0, 0, None, None], b=[0, 1, 0, 0, None])

    assert [s.label for s in paper.merged().sentences] == [True, True, False, False, None]


def test_the_first_formats_open_and_newer_ones_are_refused(tmp_path, caplog):
    corpus = tmp_path / "pool.jsonl"
    corpus.write_text(CORPUS)
    (tmp_path / "pool.answers").mkdir()
    (tmp_path / "pool.answers" / "ada.jsonl").write_text(ANSWER)
    (tmp_path / "pool.answers" / "._ada.jsonl").write_bytes(b"\0 macOS copies these along")
    Answers.of("Ada", corpus).add(Answer(paper="another", text="It boils.", label=False))

    (paper,) = read_corpus(corpus)

    assert [(s.kind, s.labels) for s in paper.sentences] == [("title", {}), ("body", {"ada": True})]
    assert "Left out 1 answers" in caplog.text
    with pytest.raises(InputError, match="exists"):
        write_corpus(corpus, [paper])
    with pytest.raises(InputError, match="Two papers are called 'p'"):
        write_corpus(tmp_path / "other.jsonl", [paper, paper])
    corpus.write_text("\n" + CORPUS.replace('"format":1', '"format":2'))
    with pytest.raises(InputError, match=r"line 2: format: .* newer"):
        read_corpus(corpus)


@given(st.text(), st.text(), st.booleans())
def test_any_answer_comes_back(tmp_path_factory, paper, text, label):
    answers = Answers.of("Zoë", tmp_path_factory.getbasetemp() / "any.jsonl")
    answers.add(Answer(paper=paper, text=text, label=label))

    assert answers.read()[paper, text] is label


def test_an_annotator_is_not_a_path(tmp_path):
    with pytest.raises(InputError, match="letters and digits"):
        Answers.of("../ada", tmp_path / "pool.jsonl")


@given(st.integers(3, 60))
def test_papers_are_split_four_to_one_whatever_their_order(count):
    papers = [Paper(id=str(index), sentences=[]) for index in range(count)]

    splits = split_by_paper(papers)

    ids = [paper.id for paper in splits.train + splits.validation + splits.test]
    assert sorted(ids) == sorted(paper.id for paper in papers)
    assert all((splits.train, splits.validation))
    assert abs(len(splits.test) - count / 5) < 0.5
    assert splits == split_by_paper(papers[::-1])


@pytest.mark.parametrize(
    "table",
    [
        "Aim\twe aim\tWe aim high.\nAim\t\tA row without its expression.\n",
        "My list\n,Aim,we aim\n",
        "My list\n\nId;Formulaic expression;FUNCTION\n1;we aim;Aim\n",
    ],
)
def test_expressions_come_from_their_own_column(tmp_path, table):
    (tmp_path / "table").write_text(table)

    assert pooling.read_expressions(tmp_path / "table") == {"aim ": {"we aim"}}


def test_ncg_keeps_its_splits_but_for_repeated_trial_papers(tmp_path):
    titles = {
        "training-data": ["Deep Kettles"],
        "trial-data": ["DEEP KETTLES", "Wide - Pots", "Flat Pans", "Flat pans"],
        "test-data": ["Wide Pots"],
    }
    for split, names in titles.items():
        with pytest.raises(InputError, match=f"{split} has no papers"):
            read_ncg(tmp_path)
        for index, title in enumerate(names):
            folder = tmp_path / split / "task" / str(index)
            folder.mkdir(parents=True)
            lines = ["title", title, "abstract", "We boil .", "Setup", "It is given by", "We do :"]
            (folder / "x-Stanza-out.txt").write_text("\n".join(lines) + "\n")
            (folder / "sentences.txt").write_text("4\n2\n")

    splits = read_ncg(tmp_path)

    assert [paper.title for paper in splits.validation] == ["Flat Pans"]
    assert [(s.kind, s.section, s.label) for s in splits.test[0].sentences[3:]] == [
        ("body", "abstract", True),
        ("heading", "Setup", False),
        ("body", "Setup", False),
        ("body", "Setup", False),
    ]


def test_the_first_snapshot_format_opens_and_a_newer_one_is_refused(tmp_path):
    snapshot = (
        b'{"format":1,"train":[],"validation":[],"test":[{"id":"p","sentences":'
        b'[{"text":"Kettles","kind":"title","section":"","label":true}]}]}'
    )
    (tmp_path / "1").write_bytes(gzip.compress(snapshot))
    (tmp_path / "2").write_bytes(gzip.compress(snapshot.replace(b'"format":1', b'"format":2')))

    assert read_snapshot(tmp_path / "1").test[0].title == "Kettles"
    with pytest.raises(InputError, match="format 2 is newer"):
        read_snapshot(tmp_path / "2")
