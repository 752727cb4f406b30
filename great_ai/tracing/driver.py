"""The public face of a trace store, and its translation to and from a `Collection`."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from great_ai.errors import StorageError
from great_ai.tracing.collection import Collection, RefusedError
from great_ai.tracing.documents import Document, Record, to_document, to_trace
from great_ai.tracing.query import Filter, Query, SortBy
from great_ai.tracing.trace import Trace
from great_ai.values.decoding import decode
from great_ai.values.encoding import Json


class TracingDatabaseDriver(ABC):
    """A place to keep traces. Subclass it to use a database of your own.

    Its methods are called from several threads.

    Attributes:
        is_production_ready: Whether it stays fast and safe under a service's load.
    """

    is_production_ready: ClassVar[bool] = False

    @abstractmethod
    def save(self, document: Trace[Any]) -> str:
        """Store a trace and return its id."""

    def save_batch(self, documents: Sequence[Trace[Any]]) -> list[str]:
        """Store several traces and return their ids."""
        return [self.save(document) for document in documents]

    @abstractmethod
    def get(self, id: str) -> Trace[Any] | None:
        """The trace with this id, if there is one."""

    @abstractmethod
    def query(
        self,
        *,
        skip: int = 0,
        take: int | None = None,
        conjunctive_filters: Sequence[Filter] = (),
        conjunctive_tags: Sequence[str] = (),
        since: datetime | None = None,
        until: datetime | None = None,
        has_feedback: bool | None = None,
        sort_by: Sequence[SortBy] = (),
    ) -> tuple[list[Trace[Any]], int]:
        """One page of the traces that meet every condition, and how many do in all.

        `since` and `until` are inclusive, and in UTC unless they carry a zone. Without `sort_by`
        the oldest trace comes first.
        """

    @abstractmethod
    def update(self, id: str, new_version: Trace[Any]) -> None:
        """Replace the trace with this id, if there is one."""

    @abstractmethod
    def delete(self, id: str) -> None:
        """Delete the trace with this id, if there is one."""

    def delete_batch(self, ids: Sequence[str]) -> None:
        """Delete several traces."""
        for id in ids:
            self.delete(id)


class CollectionDriver(TracingDatabaseDriver):
    """The driver's methods, once for all of the built-in stores."""

    _collection: Collection

    def save(self, document: Trace[Any]) -> str:
        self._collection.insert([Record.of(to_document(document))])
        return document.trace_id

    def save_batch(self, documents: Sequence[Trace[Any]]) -> list[str]:
        self._collection.insert([Record.of(to_document(trace)) for trace in documents])
        return [trace.trace_id for trace in documents]

    def get(self, id: str) -> Trace[Any] | None:
        document = self._collection.fetch(id)
        return None if document is None else to_trace(document)

    def query(
        self,
        *,
        skip: int = 0,
        take: int | None = None,
        conjunctive_filters: Sequence[Filter] = (),
        conjunctive_tags: Sequence[str] = (),
        since: datetime | None = None,
        until: datetime | None = None,
        has_feedback: bool | None = None,
        sort_by: Sequence[SortBy] = (),
    ) -> tuple[list[Trace[Any]], int]:
        documents, total = self._collection.page(
            Query.of(
                filters=conjunctive_filters,
                tags=conjunctive_tags,
                since=since,
                until=until,
                has_feedback=has_feedback,
                sort=sort_by,
                skip=skip,
                take=take,
            )
        )
        return [to_trace(document) for document in documents], total

    def update(self, id: str, new_version: Trace[Any]) -> None:
        if self._collection.fetch(id) is not None:
            document = {**to_document(new_version), "trace_id": id}
            self._collection.insert([Record.of(document)], replace=True)

    def delete(self, id: str) -> None:
        self._collection.remove([id])

    def delete_batch(self, ids: Sequence[str]) -> None:
        self._collection.remove(ids)


class DriverCollection(Collection):
    """A user's own driver, seen through the primitives."""

    def __init__(self, driver: TracingDatabaseDriver) -> None:
        self._driver = driver
        self.location = (
            driver._collection.location
            if isinstance(driver, CollectionDriver)
            else f"{type(driver).__module__}.{type(driver).__qualname__}"
        )

    def insert(self, records: Sequence[Record], *, replace: bool = False) -> None:
        new: dict[str, Trace[Any]] = {}
        with self._faults():
            for trace in (to_trace(record.document) for record in records):
                if self._driver.get(trace.trace_id) is None:
                    new.setdefault(trace.trace_id, trace)
                elif replace:
                    self._driver.update(trace.trace_id, trace)
            if len(new) == 1:
                self._driver.save(*new.values())
            elif new:
                self._driver.save_batch([*new.values()])

    def fetch_many(self, trace_ids: Sequence[str]) -> list[Document]:
        with self._faults():
            found = [self._driver.get(trace_id) for trace_id in trace_ids]
        return [to_document(trace) for trace in found if trace is not None]

    def set_feedback(self, trace_id: str, feedback: Json) -> bool:
        with self._faults():
            if (trace := self._driver.get(trace_id)) is None:
                return False
            self._driver.update(trace_id, trace.model_copy(update={"feedback": decode(feedback)}))
        return True

    def remove(self, trace_ids: Sequence[str], *, spare_feedback: bool = False) -> None:
        if spare_feedback:
            found = self.fetch_many(trace_ids)
            trace_ids = [each["trace_id"] for each in found if each["feedback"] is None]
        with self._faults():
            self._driver.delete_batch(list(trace_ids))

    def select(self, query: Query) -> Iterator[Document]:
        return iter(self.page(query)[0])

    def count(self, query: Query) -> int:
        return self._query(query, 0, 1)[1]

    def page(self, query: Query) -> tuple[list[Document], int]:
        traces, total = self._query(query, query.skip, query.take)
        return [to_document(trace) for trace in traces], total

    def _query(self, query: Query, skip: int, take: int | None) -> tuple[list[Trace[Any]], int]:
        with self._faults():
            return self._driver.query(
                skip=skip,
                take=take,
                conjunctive_filters=list(query.filters),
                conjunctive_tags=list(query.tags),
                since=None if query.since is None else datetime.fromisoformat(query.since),
                until=None if query.until is None else datetime.fromisoformat(query.until),
                has_feedback=query.has_feedback,
                sort_by=list(query.sort),
            )

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except StorageError:
            raise
        except Exception as error:
            # Its text may hold the driver's credentials, so the place stands in for it.
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise RefusedError(
                f"{type(self._driver).__name__} raised {type(error).__name__} "
                f"({Path(place.filename).name}, line {place.lineno})."
            ) from None


def collection_of(driver: TracingDatabaseDriver) -> Collection:
    """A built-in driver's own collection, unless a subclass has changed one of its methods."""
    methods = [name for name in vars(CollectionDriver) if not name.startswith("_")]
    if isinstance(driver, CollectionDriver) and all(
        getattr(type(driver), name) is getattr(CollectionDriver, name) for name in methods
    ):
        return driver._collection
    return DriverCollection(driver)
