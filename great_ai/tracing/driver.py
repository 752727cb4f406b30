"""The public face of a trace store, and its translation to a `Collection`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar

from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import Record, to_document, to_trace
from great_ai.tracing.query import Filter, Query, SortBy
from great_ai.tracing.trace import Trace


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
        if self._collection.fetch(id, attachments="none") is not None:
            document = to_document(new_version)
            document["trace_id"] = id
            self._collection.insert([Record.of(document)], replace=True)

    def delete(self, id: str) -> None:
        self._collection.remove([id])

    def delete_batch(self, ids: Sequence[str]) -> None:
        self._collection.remove(ids)
