"""Short ways to get the drift of some calls."""

from tests.monitoring.history import call, monitor_of, store

SPORT = "goal match team coach league season player score final cup keeper pitch".split()  # noqa: SIM905
MONEY = "bank loan rates stock price market credit trade bond tax profit wages".split()  # noqa: SIM905
COMMON = "the of a in and new big on for with after why how this that old".split()  # noqa: SIM905


def title(rng, topic):
    """Of one length, whatever the topic."""
    words = rng.sample(topic, 3) + rng.sample(COMMON, 5)
    rng.shuffle(words)
    return " ".join(words).ljust(60, ".")


def send(values, agos=None, output=None):
    """The ids are fixed, since they seed which calls, and which of their rows, are drawn."""
    values = list(values)
    store(
        call(trace_id=f"call {i}", ago=agos and agos[i], arguments={"x": value}, output=output)
        for i, value in enumerate(values)
    )


def drift_of(values, function=None):
    """The older half is the reference, for up to a thousand calls."""
    send(values)
    return monitor_of(function).drift()


def statuses(drift):
    return {name: feature.status for name, feature in drift.features.items()}
