import copy
import pickle
import traceback
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai.utilities.config_file import ConfigFile, ParseError


def parse(text, encoding="utf-8", **options):
    Path("a.ini").write_bytes(text.encode(encoding))
    return ConfigFile("a.ini", **options)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_every_kind_of_line(newline, encoding):
    lines = [
        "# a comment",
        "[default]  # a section",
        "; another comment",
        " \t",
        "plain = two words  # a comment",
        "\turl=mongodb://user:pa#ss@host/?a=b",
        "empty =",
        "unset = # nothing",
        "export shell = 1",
        "export = it's café",
        'quoted = " a # b "  # a comment',
        "long = `first",
        "second = '2'`",
    ]
    assert dict(parse(newline.join(lines), encoding)) == {
        "plain": "two words",
        "url": "mongodb://user:pa#ss@host/?a=b",
        "empty": "",
        "unset": "",
        "shell": "1",
        "export": "it's café",
        "quoted": " a # b ",
        "long": "first\nsecond = '2'",
    }


def test_it_is_a_mapping_with_attributes_that_hides_its_values():
    config = parse("key = hunter2")
    assert (config.key, config["key"], len(config)) == ("hunter2", "hunter2", 1)
    assert config.path == Path("a.ini")
    assert "hunter2" not in repr(config)
    assert copy.deepcopy(config) == pickle.loads(pickle.dumps(config)) == config
    assert not hasattr(config, "other")
    assert config.get("other") is None
    with pytest.raises(KeyError, match="has no other"):
        _ = config.other


def test_the_environment(monkeypatch):
    monkeypatch.setenv("PRESENT", "from outside")
    text = "a = default\na = ENV:PRESENT\nb = default\nb = ENV:ABSENT\n"
    assert dict(parse(text)) == {"a": "from outside", "b": "default"}
    with pytest.raises(ValueError, match=r"line 5.*ABSENT is not set"):
        parse(text + "c = ENV:ABSENT")
    assert list(parse(text + "c = ENV:ABSENT", ignore_missing=True)) == ["a", "b"]


def test_a_repeated_key():
    with pytest.raises(KeyError, match="line 2: a is set a second time"):
        parse("a = 1\na = 2")


@pytest.mark.parametrize(
    "line",
    ["hunter2", "key: hunter2", "= hunter2", "a = 'hunter2", "a = 'hunter2' b", "a = “hunter2”"],
)
def test_a_bad_line_is_numbered_and_not_quoted(line):
    with pytest.raises(ParseError, match="line 4") as caught:
        parse(f'first = "two\nlines"\n\n{line}\n')
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_another_encoding_is_named_as_the_cause():
    with pytest.raises(ParseError, match="Save it as UTF-8"):
        parse("a = 1", "utf-16")


@given(
    st.dictionaries(
        st.from_regex(r"[a-zA-Z_][a-z0-9_.-]{0,8}", fullmatch=True),
        st.text(st.characters(codec="utf-8", exclude_characters="`\r:")),
    )
)
def test_any_quoted_value_comes_back(values):
    assert dict(parse("\n".join(f"{key} = `{value}`" for key, value in values.items()))) == values
