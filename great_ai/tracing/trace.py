"""The record of one prediction or one piece of ground truth."""

import os
import random
import threading
import time
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat

T = TypeVar("T")

ONLINE = "online"
GROUND_TRUTH = "ground_truth"
CACHED = "cached"
UPLOADED_INPUT = "input"
OWNER_PREFIX = "function:"
PARAMETERS_HEADER = "x-trace-parameters"

_clock_lock = threading.Lock()
_last_microsecond = 0
# Not os.urandom: that gives the interpreter lock away, which costs a busy server dearly.
_noise = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_noise.seed)
    os.register_at_fork(
        before=_clock_lock.acquire,
        after_in_parent=_clock_lock.release,
        after_in_child=_clock_lock.release,
    )


def new_identity() -> tuple[str, str]:
    """A trace id and a creation time, both later than any that this process made before.

    The id is a version 7 UUID, so an index of ids only grows at its end. Its generator is our
    own, where no seed reaches.
    """
    global _last_microsecond
    with _clock_lock:
        now = _last_microsecond = max(time.time_ns() // 1000, _last_microsecond + 1)
    millisecond, microsecond = divmod(now, 1000)
    high = millisecond << 16 | 0x7000 | microsecond
    digits = (high << 64 | 1 << 63 | _noise.getrandbits(62)).to_bytes(16).hex()
    trace_id = f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
    return trace_id, f"{_second(now // 1_000_000)}.{now % 1_000_000:06d}"


@lru_cache(maxsize=1)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def timestamp(moment: date | str) -> str:
    """A time in the one spelling that is stored, which sorts as text. No zone means UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.fromisoformat(str(moment))
    if moment.tzinfo is not None:
        try:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        except OverflowError:
            moment = datetime.min if moment.year == 1 else datetime.max
    return moment.isoformat(timespec="microseconds")


class Model(BaseModel):
    """A model version that a prediction used."""

    model_config = ConfigDict(defer_build=True, frozen=True, coerce_numbers_to_str=True)

    key: str
    version: int


class Trace(BaseModel, Generic[T]):
    """The record of one prediction or one piece of ground truth.

    Attributes:
        trace_id: A UUID, by which feedback finds the trace.
        created: When the call began, as ISO 8601 in UTC without an offset.
        original_execution_time_ms: How long the call took, not counting time in a queue.
        logged_values: `arg:<name>:value`, `arg:<name>:length` for text, and
            `metric:<function>:<name>`.
        models: The model versions that made the output.
        exception: What the function raised, if it did.
        output: What the function returned.
        feedback: The right answer, once somebody has given it.
        tags: The function's name, `online`, the environment, and `cached` on a cache hit.
        parameters: The function's parameters, and whether each is required. `input` and
            `arguments` follow from it, so a store keeps it like any other field.
    """

    model_config = ConfigDict(defer_build=True)

    trace_id: str = Field(default_factory=lambda: new_identity()[0])
    created: Annotated[str, BeforeValidator(timestamp)] = Field(
        default_factory=lambda: new_identity()[1]
    )
    original_execution_time_ms: FiniteFloat = 0.0
    logged_values: dict[str, Any] = Field(default_factory=dict)
    models: list[Model] = Field(default_factory=list)
    exception: str | None = None
    output: T = None  # type: ignore[assignment]  # a failed call has none
    feedback: Any = None
    tags: list[str] = Field(default_factory=list)
    parameters: dict[str, bool] | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        """The logged arguments by name, defaults included."""
        logged = {
            key.removeprefix("arg:").removesuffix(":value"): value
            for key, value in self.logged_values.items()
            if key.startswith("arg:") and key.endswith(":value")
        }
        if self.parameters is None:
            return logged
        return {name: logged[name] for name in self.parameters if name in logged}

    @property
    def input(self) -> Any:
        """The function's only required argument, or else all of them in a dict.

        For ground truth it is what was uploaded.
        """
        if self.parameters is not None:
            required = [name for name, is_required in self.parameters.items() if is_required]
            return self.arguments.get(required[0]) if len(required) == 1 else self.arguments
        if self.logged_values.keys() == {UPLOADED_INPUT}:
            return self.logged_values[UPLOADED_INPUT]
        if GROUND_TRUTH in self.tags or not (arguments := self.arguments):
            return self.logged_values
        # 0.1.11 did not record which parameters were required.
        return next(iter(arguments.values())) if len(arguments) == 1 else arguments

    def to_flat_dict(self, include_original: bool = True) -> dict[str, Any]:
        """One row for a data frame: the fields, and a column for each logged value.

        Args:
            include_original: Whether to keep `logged_values` as a column of its own too.
        """
        fields = {name: value for name, value in self if name != "parameters"}
        fields["models"] = [model.model_dump() for model in self.models]
        if not include_original:
            del fields["logged_values"]
        return fields | {k: v for k, v in self.logged_values.items() if k not in fields}

    def __hash__(self) -> int:
        return hash(self.trace_id)
