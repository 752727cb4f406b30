import doctest
import importlib
import subprocess
import sys

import pytest

import great_ai.utilities


def test_the_public_names():
    assert sorted(great_ai.utilities.__all__) == sorted(
        [
            "ConfigFile",
            "ParseError",
            "WorkerException",
            "chunk",
            "clean",
            "english_name_of_language",
            "evaluate_ranking",
            "get_logger",
            "get_sentences",
            "is_english",
            "parallel_map",
            "predict_language",
            "simple_parallel_map",
            "threaded_parallel_map",
            "unchunk",
            "unique",
        ]
    )


@pytest.mark.parametrize(
    "name",
    ["iterables", "parallel.maps", "ranking", "text.cleaning", "text.languages", "text.sentences"],
)
def test_the_docstrings_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(f"great_ai.utilities.{name}"))
    assert attempted
    assert not failed


def test_without_the_text_extra_names_import_and_calls_say_what_to_install():
    source = r"""
import sys
for name in "anyascii langcodes language_data matplotlib py3langid pylatexenc syntok".split():
    sys.modules[name] = None
from great_ai.utilities import *
assert not {"numpy", "sklearn", "tqdm"} & set(sys.modules)
assert clean("<b>plain</b> , 5%") == "plain, 5%"
for call in (
    lambda: clean(r"\alpha"),
    lambda: clean("x", convert_to_ascii=True),
    lambda: get_sentences("Hello."),
    lambda: predict_language("Hello"),
    lambda: is_english("en"),
    lambda: english_name_of_language("en"),
    lambda: evaluate_ranking([0, 1], [0, 1], 1),
):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.stdout.count("pip install 'great-ai[text]'") == 7, done.stderr
