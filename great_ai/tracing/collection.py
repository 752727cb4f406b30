"""The primitives that a back end supplies. Everything else about traces is written above them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from great_ai.tracing.documents import Document, Record
from great_ai.tracing.query import Query
from great_ai.values.encoding import Json


class Collection(ABC):
    """Documents by id. Safe for threads; connects on first use; faults are `StorageError`s."""

    location: str
    """Where the traces are, for people. It holds no secret, and differs between stores."""

    writes_promptly = False
    """Whether `insert` bounds its own time, so that a prediction can wait on it directly."""

    @abstractmethod
    def insert(self, records: Sequence[Record], *, replace: bool = False) -> None:
        """Store records. One whose id exists is passed over, unless `replace` is set."""

    @abstractmethod
    def fetch(self, trace_id: str) -> Document | None: ...

    @abstractmethod
    def set_feedback(self, trace_id: str, feedback: Json) -> bool:
        """Change the encoded feedback alone, and say whether the trace exists."""

    @abstractmethod
    def remove(self, trace_ids: Sequence[str]) -> None: ...

    @abstractmethod
    def select(self, query: Query) -> Iterator[Document]:
        """The query's page, streamed."""

    @abstractmethod
    def count(self, query: Query) -> int:
        """How many traces match, whatever the page."""

    def page(self, query: Query) -> tuple[list[Document], int]:
        """The query's page and its total. Override it where one pass can give both."""
        return list(self.select(query)), self.count(query)

    def check(self) -> None:
        """Raise `StorageError` unless the store answers."""
        self.fetch("")
