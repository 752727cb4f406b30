"""Setting feedback only where it is still what was seen, in each kind of store."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from great_ai.tracing.own_driver import collection_of
from great_ai.tracing.query import Query
from tests.tracing.stores import open_driver, record


@pytest.mark.parametrize(
    ("label", "other"), [("cat", "dog"), (1, True), (0, None), ({"a": [1.5], "b": 2}, {"a": [1.5]})]
)
def test_feedback_is_swapped_only_for_what_it_is(collection, label, other):
    collection.insert([record("t", rating=0.5)])
    unlabelled = collection.fetch("t")

    assert not collection.swap_feedback("missing", None, label)
    assert collection.swap_feedback("t", None, label)
    assert not collection.swap_feedback("t", None, "late")
    assert not collection.swap_feedback("t", other, None)
    assert collection.fetch("t") == {**unlabelled, "feedback": label}
    assert collection.count(Query(has_feedback=True)) == 1

    assert collection.swap_feedback("t", label, None)
    assert collection.fetch("t") == unlabelled
    assert collection.count(Query(has_feedback=True)) == 0


def test_of_several_at_once_exactly_one_wins(collection, kind, place):
    names = [f"t{n}" for n in range(12)]
    collection.insert([record(name) for name in names])
    # Each has connections of its own, as another worker would.
    shares_nothing = collection.swaps_across_processes
    rivals = [
        collection_of(open_driver(kind, place)) if shares_nothing else collection for _ in range(4)
    ]

    with ThreadPoolExecutor(len(rivals)) as pool:
        for name in names:
            tries = [pool.submit(c.swap_feedback, name, None, n) for n, c in enumerate(rivals)]
            winners = [n for n, attempt in enumerate(tries) if attempt.result()]
            assert winners == [collection.fetch(name)["feedback"]]
