"""boto3's clients, what the service can do, and its failures in plain words."""

import logging
import os
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from botocore import exceptions

from great_ai.errors import StorageError

logger = logging.getLogger("great_ai")

PREFIX = ".great-ai/"

_CAUSES = {
    "NoSuchBucket": "does not exist. Create the bucket, or correct large_files_bucket_name.",
    "InvalidAccessKeyId": "does not know the access key. Correct aws_access_key_id.",
    "SignatureDoesNotMatch": "refused the secret key. Correct aws_secret_access_key.",
    "ExpiredToken": "says that the credentials have expired. Renew them.",
    "AccessDenied": "denied access. Check the key's permissions on the bucket.",
    "AuthorizationHeaderMalformed": "refused the request. Check aws_region_name and the keys.",
    "NoSuchKey": "has lost the version's content. Use another version, or push it again.",
    "InvalidRange": "has damaged content, cut short. Use another version, or push it again.",
}


class Connection:
    """A `prompt` client for small requests, and a `patient` one for transfers."""

    def __init__(self, credentials: dict[str, str]) -> None:
        import boto3
        from botocore.config import Config

        self._location = describe(credentials)
        self._bucket = credentials["large_files_bucket_name"]
        self._is_conditional: bool | None = None
        self._probing = threading.Lock()
        if ("aws_access_key_id" in credentials) != ("aws_secret_access_key" in credentials):
            raise exceptions.NoCredentialsError
        session = boto3.Session(
            aws_access_key_id=credentials.get("aws_access_key_id"),
            aws_secret_access_key=credentials.get("aws_secret_access_key"),
            aws_session_token=credentials.get("aws_session_token"),
            region_name=credentials.get("aws_region_name"),
        )
        # Many compatible services choke on the checksums that boto3 adds by default.
        checksums = "when_required" if _endpoint(credentials) else "when_supported"

        def client(read_timeout: float, attempts: int) -> Any:
            config = Config(
                connect_timeout=4,
                read_timeout=read_timeout,
                retries={"mode": "standard", "total_max_attempts": attempts},
                request_checksum_calculation=checksums,
                response_checksum_validation=checksums,
            )
            endpoint = credentials.get("aws_endpoint_url")
            return session.client("s3", endpoint_url=endpoint, config=config)

        try:
            self.prompt, self.patient = client(5, attempts=2), client(60, attempts=4)
        except exceptions.BotoCoreError:
            raise
        except ValueError:
            raise StorageError(
                f"{self._location} has a bad address. Give aws_endpoint_url as https://host:port."
            ) from None

    def has_conditional_writes(self) -> bool:
        with self._probing:
            if self._is_conditional is None:
                self._is_conditional = self._probe()
                if not self._is_conditional:
                    logger.warning(
                        "%s has no conditional writes, so pushes or alias moves of one name at "
                        "the same moment can overwrite each other. Make them one at a time.",
                        self._location,
                    )
            return self._is_conditional

    def _probe(self) -> bool:
        """Some services refuse the conditions, and some accept and ignore them."""
        probe = {"Bucket": self._bucket, "Key": f"{PREFIX}probes/{uuid.uuid4().hex}"}

        def status(**condition: str) -> int:
            try:
                self.prompt.put_object(**probe, Body=b"probe", **condition)
            except exceptions.ClientError as error:
                if status_of(error) not in (400, 412, 501):
                    raise
                return status_of(error)
            return 200

        etag = self.prompt.put_object(**probe, Body=b"probe")["ETag"]
        try:
            answers = status(IfNoneMatch="*"), status(IfMatch=f'"{"0" * 32}"'), status(IfMatch=etag)
            return answers == (412, 412, 200)
        finally:
            with suppress(exceptions.ClientError):  # the key may not be allowed to delete
                self.prompt.delete_object(**probe)


def connect(credentials: dict[str, str]) -> Connection:
    """The connection of this process; a forked child must not share its parent's sockets."""
    environment = frozenset((key, os.environ[key]) for key in os.environ if key.startswith("AWS_"))
    return _connect(frozenset(credentials.items()), environment, os.getpid())


@lru_cache(maxsize=16)
def _connect(credentials: frozenset[tuple[str, str]], *_: object) -> Connection:
    return Connection(dict(credentials))


def describe(credentials: dict[str, str]) -> str:
    bucket, endpoint = credentials["large_files_bucket_name"], _endpoint(credentials)
    host = re.sub(r"^(\w+://)?.*@", r"\1", endpoint or "").rstrip("/")
    return f"the S3 bucket {bucket}" + (f" at {host}" if host else "")


def _endpoint(credentials: dict[str, str]) -> str | None:
    variables = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return credentials.get("aws_endpoint_url") or variables


def status_of(error: exceptions.ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


@contextmanager
def explained(location: str) -> Iterator[None]:
    """boto3's messages can quote addresses with passwords, so none of them is passed on."""
    from boto3.exceptions import Boto3Error

    try:
        yield
    except (exceptions.ClientError, exceptions.BotoCoreError, Boto3Error) as error:
        raise StorageError(f"T{location[1:]} {_cause(error)}") from None


def _cause(error: Exception) -> str:
    kind = type(error).__name__
    match error:
        case exceptions.ClientError():
            code = error.response.get("Error", {}).get("Code", "")
            unknown = f"answered {error.operation_name} with {status_of(error)} {code}. Try again."
            return _CAUSES.get(code, unknown)
        case exceptions.NoCredentialsError() | exceptions.PartialCredentialsError():
            return "needs keys. Give both aws_access_key_id and aws_secret_access_key."
        case exceptions.ParamValidationError():
            return "has a bad name. Give large_files_bucket_name without s3:// or a path."
        case exceptions.SSLError():
            return "has no valid certificate. Check aws_endpoint_url, or set AWS_CA_BUNDLE."
        case exceptions.ConnectionError() | exceptions.HTTPClientError():
            return f"does not answer ({kind}). Check aws_endpoint_url, the server and the network."
    return f"could not be used ({kind}). Check the network and the AWS settings."
