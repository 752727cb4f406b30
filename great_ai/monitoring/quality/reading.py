"""Finding every labelled call of a period: in blocks where there are any, and else in the traces.

Parsing a trace takes far longer than scoring it, so what was parsed is kept in the store, in blocks
that any change to their traces deletes. The few calls after the last block are read every time.
"""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from great_ai.errors import StorageError
from great_ai.monitoring.quality.labelled import Labelled
from great_ai.monitoring.quality.reducing import Recipe
from great_ai.tracing.blocks.base import Block
from great_ai.tracing.collection import Collection
from great_ai.tracing.query import Query, SortBy
from great_ai.tracing.tags import ONLINE
from great_ai.tracing.trace import timestamp
from great_ai.utilities.iterables import chunk

logger = logging.getLogger("great_ai")

# One late label costs the reading of a block, and each block costs every answer a little.
_CALLS_A_BLOCK = 2000
_BLOCKS_AT_ONCE = 50
_LARGEST_BLOCK_BYTES = 15 * 2**20
_MOST_SERIES = 6
_CLAIMED = "claimed "
_BEGINNING, _END = timestamp(datetime.min), timestamp(datetime.max)
_TICK = timedelta(microseconds=1)


@dataclass
class _Piece:
    """The calls of a stretch of time. Those of a block are loaded only when they are needed."""

    mark: str
    calls: Labelled | None = None
    block: Block | None = None


class LabelledCalls:
    """The labelled calls of one period, as they are when this is made.

    Args:
        since: The first stored timestamp of the period, if it has one.
        until: The last one.
        is_indexed: False for a store that reads all of its traces to answer any query.
    """

    def __init__(
        self,
        traces: Collection,
        recipe: Recipe,
        since: str | None,
        until: str | None,
        *,
        is_indexed: bool,
    ) -> None:
        self._traces, self._recipe, self._series = traces, recipe, recipe.series
        self._since, self._until = since or _BEGINNING, until or _END
        self._blocks = traces.blocks
        self._may_write = True
        if is_indexed:
            self._pieces = list(self._find_pieces())
        else:
            self._pieces = [self._read(self._since, self._until)]

    @property
    def marks(self) -> tuple[str, ...]:
        """Equal marks mean equal calls."""
        return tuple(piece.mark for piece in self._pieces)

    def first_created(self) -> datetime | None:
        for piece in self._pieces:
            [calls] = self._load([piece])
            if len(calls.created):
                first: datetime = calls.created[0].item()
                return first.replace(tzinfo=UTC)
        return None

    def load(self, columns: Sequence[str]) -> Labelled:
        """It changes `marks` if a block has been outdated meanwhile."""
        parts = []
        for pieces in chunk(self._pieces, _BLOCKS_AT_ONCE):
            parts += self._load(pieces)
        return Labelled.joined(parts, columns)

    def _find_pieces(self) -> Iterator[_Piece]:
        since, follows_block = self._since, False
        for block in self._blocks_of_period():
            if since < block.since:
                gap = since, _moved(block.since, -_TICK)
                yield from self._read_gap(*gap, follows_block=follows_block, precedes_block=True)
            yield self._within_period(block)
            if block.until >= self._until:
                return
            since, follows_block = _moved(block.until, _TICK), True
        yield from self._read_gap(
            since, self._until, follows_block=follows_block, precedes_block=False
        )

    def _blocks_of_period(self) -> list[Block]:
        """In order, and without overlaps, which readers that work side by side may leave."""
        if self._blocks is None:
            return []
        listed = self._blocks.listed(self._recipe.function)
        unwanted = self._of_disused_series(listed)
        chain: list[Block] = []
        for block in sorted(listed):
            if block.series != self._series:
                continue
            if chain and block.since <= chain[-1].until:
                unwanted.append(block)
            elif not block.mark.startswith(_CLAIMED):
                chain.append(block)
        chain = [each for each in chain if each.until >= self._since and each.since <= self._until]

        # Where blocks can go stale, each answer reads one of them anew.
        if chain and self._blocks.trusted_for is not None:
            oldest = min(chain, key=lambda block: block.made)
            if oldest.made < timestamp(datetime.now(UTC) - self._blocks.trusted_for):
                chain.remove(oldest)
                unwanted.append(oldest)
        if unwanted:
            with self._unless_unwritable():
                self._blocks.drop(unwanted)
        return chain

    def _of_disused_series(self, listed: list[Block]) -> list[Block]:
        """Each path that is not a declared segment has a series, and so has each older format."""
        newest_first = sorted(listed, key=lambda block: block.made, reverse=True)
        series = dict.fromkeys([self._series, *(block.series for block in newest_first)])
        disused = list(series)[_MOST_SERIES:]
        return [block for block in listed if block.series in disused]

    def _within_period(self, block: Block) -> _Piece:
        piece = _Piece(block.mark, block=block)
        if self._since <= block.since and block.until <= self._until:
            return piece
        [calls] = self._load([piece])
        rows = calls.rows_between(self._since, self._until)
        return _Piece(f"{piece.mark} {rows}", calls.take(rows))

    def _load(self, pieces: Sequence[_Piece]) -> list[Labelled]:
        wanted = [piece.block for piece in pieces if piece.block and piece.calls is None]
        contents = self._blocks.contents(wanted) if self._blocks and wanted else {}
        loaded = []
        for piece in pieces:
            if piece.calls is not None:
                loaded.append(piece.calls)
            elif piece.mark in contents:
                loaded.append(Labelled.from_bytes(contents[piece.mark]))
            else:
                assert piece.block is not None
                piece.calls = self._reduce(piece.block.since, piece.block.until)
                piece.mark = _digest(piece.calls.to_bytes())
                loaded.append(piece.calls)
        return loaded

    def _read_gap(
        self, since: str, until: str, *, follows_block: bool, precedes_block: bool
    ) -> Iterator[_Piece]:
        """Read the traces of a stretch without blocks, and leave blocks there."""
        while True:
            end = self._time_of_call(_CALLS_A_BLOCK, since, until)
            if end is None and not (follows_block and precedes_block):
                yield self._read(since, until)
                return
            # Without this, each late label would leave a block of one call behind.
            is_last = precedes_block and not self._time_of_call(2 * _CALLS_A_BLOCK, since, until)
            if end is None or is_last:
                end = until
            yield self._make_block(since, end)
            if end >= until:
                return
            since, follows_block = _moved(end, _TICK), True

    def _time_of_call(self, number: int, since: str, until: str) -> str | None:
        query = replace(self._query(since, until), skip=number - 1, take=1)
        found = list(self._traces.select(query))
        return max(found[0]["created"], since) if found else None

    def _make_block(self, since: str, until: str) -> _Piece:
        if self._blocks is None or not self._may_write:
            return self._read(since, until)
        now = timestamp(datetime.now(UTC))
        claim = Block(self._series, since, until, now, _CLAIMED + secrets.token_hex(8))
        with self._unless_unwritable():
            self._blocks.claim(self._recipe.function, claim)
        calls = self._reduce(since, until)
        content = calls.to_bytes()
        mark = _digest(content)
        if self._may_write and len(content) <= _LARGEST_BLOCK_BYTES:
            with self._unless_unwritable():
                self._blocks.fill(claim, mark, content)
        return _Piece(mark, calls)

    def _read(self, since: str, until: str) -> _Piece:
        calls = self._reduce(since, until)
        return _Piece(_digest(calls.to_bytes()), calls)

    def _reduce(self, since: str, until: str) -> Labelled:
        documents = self._traces.skim(self._query(since, until), self._recipe.logged_keys)
        return self._recipe.reduce(documents, self._traces)

    def _query(self, since: str, until: str) -> Query:
        return Query(
            tags=(self._recipe.function, ONLINE),
            since=None if since == _BEGINNING else since,
            until=None if until == _END else until,
            has_feedback=True,
            sort=(SortBy("created"),),
            attachments="none",
        )

    @contextmanager
    def _unless_unwritable(self) -> Iterator[None]:
        """A full or read-only store still gives the right answer, only more slowly."""
        try:
            yield
        except StorageError as error:
            self._may_write = False
            logger.debug("What was read for quality cannot be kept. %s", error)


def _moved(created: str, by: timedelta) -> str:
    return timestamp(datetime.fromisoformat(created) + by)


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]
