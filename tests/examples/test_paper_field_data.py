import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.paper_field.data import DataError, Paper, read_papers

GOOD_LINE = '{"text": "basalt today", "label": "geology", "metadata": []}'
words = st.text(min_size=1).map(lambda text: f"a{text}z")


@given(
    pairs=st.lists(st.tuples(words, words), min_size=1, max_size=4),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    between=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\r\n \t\r\n"]),
    is_terminated=st.booleans(),
)
def test_files_load_however_they_were_saved(tmp_path, pairs, encoding, between, is_terminated):
    lines = [json.dumps({"text": t, "label": label}, ensure_ascii=False) for t, label in pairs]
    path = tmp_path / "titles.jsonl"
    path.write_bytes((between.join(lines) + between * is_terminated).encode(encoding))

    assert [(paper.text, paper.label) for paper in read_papers(path)] == pairs


def test_padding_goes_and_a_unicode_line_separator_stays(tmp_path):
    path = tmp_path / "titles.jsonl"
    path.write_text('{"text": " one\u2028two ", "label": "music "}', encoding="utf-8")

    assert read_papers(path) == [Paper(text="one\u2028two", label="music")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut short', "Not a JSON object"),
        ('["basalt", "geology"]', "Not a JSON object"),
        ('{"text": "basalt"}', "label: Field required"),
        ('{"text": " ", "label": "geology"}', "text: String should have at least 1"),
        ('{"text": "basalt", "label": null}', "label: Input should be a valid string"),
    ],
)
def test_a_bad_line_is_named_by_its_number(tmp_path, line, cause):
    path = tmp_path / "titles.jsonl"
    path.write_text(f"{GOOD_LINE}\n\n{line}\n{GOOD_LINE}\n")

    with pytest.raises(DataError, match=f"line 3: {cause}"):
        read_papers(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"\n", "no titles"), (GOOD_LINE.encode("utf-16"), "not UTF-8")],
)
def test_an_unusable_file_names_the_cause(tmp_path, content, cause):
    path = tmp_path / "titles.jsonl"
    if content is not None:
        path.write_bytes(content)

    with pytest.raises(DataError, match=cause):
        read_papers(path)
