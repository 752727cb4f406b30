"""A call, its helpers and its evaluation agree on each model's version."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from great_ai import GreatAI, add_ground_truth, save_model, use_model
from great_ai.utilities import threaded_parallel_map


def helper():
    return use_model("number")(lambda model: model)


def test_helpers_agree_though_a_version_is_saved_between_their_first_uses():
    save_model(0, "number")
    early, late = helper(), helper()
    early()
    save_model(1, "number")

    trace = GreatAI.create(lambda: [early(), late()])()
    assert trace.output == [0, 0]
    assert [model.version for model in trace.models] == [0]


def test_helpers_agree_though_the_call_itself_saves_a_version():
    save_model(0, "number")
    early, late = helper(), helper()

    @GreatAI.create
    def both():
        first = early()
        save_model(1, "number")
        return [first, late()]

    assert both().output == [0, 0]


def test_an_answer_from_a_callers_version_is_not_cached_for_the_functions_own():
    save_model(0, "number")
    outer = GreatAI.create(use_model("number")(lambda calls, model: calls and inner().output))
    outer(False)
    save_model(1, "number")
    inner = GreatAI.create(helper())

    assert outer(True).output == 0
    assert inner().output == 1


@pytest.fixture
def pinned_to_0():
    for number in (0, 1):
        save_model(number, "number")
    add_ground_truth(["x"], [1], train_split_ratio=0, test_split_ratio=1)
    return use_model("number", version=0)(lambda _, model: model)


def test_an_evaluation_refuses_a_helper_on_the_users_own_threads(pinned_to_0):
    @GreatAI.create
    def pooled(x: str):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(pinned_to_0, x).result()

    with pytest.raises(ValueError, match=r"number:0 ran in place.*threaded_parallel_map"):
        pooled.evaluate(models={"number": 1})


def test_an_evaluation_reaches_a_helper_in_a_threaded_map(pinned_to_0):
    @GreatAI.create
    def mapped(x: str):
        return next(iter(threaded_parallel_map(pinned_to_0, [x])))

    report = mapped.evaluate(models={"number": 1})
    assert (report.metrics["accuracy"], report.models) == (1, ["number:1"])
