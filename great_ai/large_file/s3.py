"""S3's primitives."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import IO, Any

from botocore.exceptions import (
    ClientError,
    IncompleteReadError,
    ReadTimeoutError,
    ResponseStreamingError,
)
from urllib3.exceptions import SSLError

from great_ai.errors import StorageError
from great_ai.large_file.ledger import Entry
from great_ai.large_file.names import is_name, split_version
from great_ai.large_file.remote import Server, old_entry
from great_ai.large_file.s3_connection import PREFIX, connect, describe, explained, status_of

_LEDGERS = f"{PREFIX}ledgers/"
_CONTENT = f"{PREFIX}content/"
_PART_SIZE = 8 << 20
_PARTS_AT_ONCE = 8
_BODY_ATTEMPTS = 3
_MAX_PARTS = 10_000
_SETTLING_SECONDS = 0.5


class S3Server(Server):
    def __init__(self, credentials: dict[str, str]) -> None:
        self.location = describe(credentials)
        self._credentials = credentials
        self._bucket = credentials["large_files_bucket_name"]

    @property
    def _client(self) -> Any:
        return connect(self._credentials).prompt

    def check(self) -> None:
        with explained(self.location):
            self._client.list_objects_v2(Bucket=self._bucket, Prefix=_LEDGERS, MaxKeys=1)

    def names(self) -> set[str]:
        ledgers = (item["Key"].removeprefix(_LEDGERS) for item in self._list("Contents", _LEDGERS))
        folders = (item["Prefix"][:-1] for item in self._list("CommonPrefixes", ""))
        recorded = {key.removesuffix(".json") for key in ledgers}
        old = {name for name in folders if name not in recorded and self.old_versions(name)}
        return set(filter(is_name, recorded | old))

    def old_versions(self, name: str) -> dict[int, Entry]:
        return {
            parts[1]: old_entry(item["ETag"], item["Size"])
            for item in self._list("Contents", f"{name}/")
            if (parts := split_version(item["Key"], "/"))
        }

    def read_ledger(self, name: str) -> tuple[bytes | None, str | None]:
        with explained(self.location), suppress(self._client.exceptions.NoSuchKey):
            answer = self._client.get_object(Bucket=self._bucket, Key=f"{_LEDGERS}{name}.json")
            return answer["Body"].read(), answer["ETag"]
        return None, None

    def write_ledger(self, name: str, text: str, token: str | None) -> bool:
        request = {"Bucket": self._bucket, "Key": f"{_LEDGERS}{name}.json", "Body": text.encode()}
        with explained(self.location):
            if not connect(self._credentials).has_conditional_writes():
                # Once any rival's write has landed too, the caller looks whose change survived.
                self._client.put_object(**request)
                time.sleep(_SETTLING_SECONDS)
                return False
            condition = {"IfMatch": token} if token else {"IfNoneMatch": "*"}
            try:
                self._client.put_object(**request, **condition)
            except ClientError as error:
                if status_of(error) in (409, 412):
                    return False
                raise
        return True

    def put(self, name: str, content_id: str, content: IO[bytes], size: int) -> None:
        from boto3.s3.transfer import TransferConfig

        with explained(self.location):
            connection = connect(self._credentials)
            # Probed now, so that no time passes between reading the ledger and writing it.
            connection.has_conditional_writes()
            config = TransferConfig(multipart_chunksize=max(_PART_SIZE, size // _MAX_PARTS + 1))
            key = f"{_CONTENT}{name}/{content_id}"
            connection.patient.upload_fileobj(content, self._bucket, key, Config=config)

    def get(self, name: str, version: int, entry: Entry, write: Callable[[bytes], int]) -> None:
        # Not boto3's managed download: asked for its parts in order, it deadlocks after ten.
        key, size = _key(name, version, entry), entry.size or 0
        with explained(self.location), _abandonable_pool() as pool:
            client = connect(self._credentials).patient
            parts: deque[Future[bytes]] = deque()
            for start in range(0, size, _PART_SIZE):
                last = min(start + _PART_SIZE, size) - 1
                parts.append(pool.submit(self._get_part, client, key, f"bytes={start}-{last}"))
                if len(parts) > _PARTS_AT_ONCE:
                    write(parts.popleft().result())
            while parts:
                write(parts.popleft().result())

    def _get_part(self, client: Any, key: str, byte_range: str) -> bytes:
        """boto3 retries a request, but not a body that stalls or breaks off."""
        for _ in range(_BODY_ATTEMPTS):
            body = client.get_object(Bucket=self._bucket, Key=key, Range=byte_range)["Body"]
            try:
                return bytes(body.read())
            except (
                IncompleteReadError,
                ReadTimeoutError,
                ResponseStreamingError,
                SSLError,
            ) as error:
                body.close()
                kind = type(error).__name__
        raise StorageError(
            f"A download from {self.location} keeps breaking off ({kind}). "
            "Check the server and the network, and try again."
        )

    def remove(self, name: str, version: int, entry: Entry) -> None:
        with explained(self.location):
            self._client.delete_object(Bucket=self._bucket, Key=_key(name, version, entry))

    def abort_uploads(self, name: str, before: datetime) -> None:
        # Listing uploads takes a permission of its own, and MinIO cannot filter them by prefix.
        with explained(self.location), suppress(ClientError):
            pages = self._client.get_paginator("list_multipart_uploads")
            for upload in filter(None, pages.paginate(Bucket=self._bucket).search("Uploads")):
                if upload["Key"].startswith(f"{_CONTENT}{name}/") and upload["Initiated"] < before:
                    self._client.abort_multipart_upload(
                        Bucket=self._bucket, Key=upload["Key"], UploadId=upload["UploadId"]
                    )

    def _list(self, field: str, prefix: str) -> Iterator[dict[str, Any]]:
        with explained(self.location):
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"):
                yield from page.get(field, ())


@contextmanager
def _abandonable_pool() -> Iterator[ThreadPoolExecutor]:
    """A failure or Ctrl-C does not wait for the other parts, which can stall for minutes."""
    pool = ThreadPoolExecutor(_PARTS_AT_ONCE)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _key(name: str, version: int, entry: Entry) -> str:
    return f"{name}/{version}" if entry.is_numbered else f"{_CONTENT}{name}/{entry.id}"
