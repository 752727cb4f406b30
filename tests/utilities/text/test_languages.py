import pytest

from great_ai.utilities import english_name_of_language, is_english, predict_language


@pytest.mark.parametrize(
    ("text", "code", "name"),
    [
        ("This is a sentence.", "en", "English"),
        ("Hello world", "en", "English"),
        ("THE RESULTS ARE SHOWN BELOW", "en", "English"),
        ("Das Wetter ist heute sehr schön.", "de", "German"),
        ("Ma nagyon szép idő van.", "hu", "Hungarian"),
        ("今日はとても良い天気です。", "ja", "Japanese"),
        ("", "und", "Unknown language"),
        (None, "und", "Unknown language"),
        (" 12 + 3 ?! ", "und", "Unknown language"),
    ],
)
def test_names_a_texts_language(text, code, name):
    assert predict_language(text) == code
    assert english_name_of_language(code) == name
    assert is_english(code) is (code == "en")


@pytest.mark.parametrize("code", ["EN", "en-GB", "en_US", "eng", " en "])
def test_english_in_any_spelling(code):
    assert is_english(code)
    assert english_name_of_language(code).startswith("English")


@pytest.mark.parametrize("code", [None, "", "not a code", "zz", "é"])
def test_a_code_that_names_nothing(code):
    assert not is_english(code)
    assert english_name_of_language(code) == "Unknown language"
