"""MongoDB is killed, holds an election, or cannot be reached over TLS."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pymongo
import pytest

from great_ai.errors import StorageError
from great_ai.large_file import LargeFileMongo
from great_ai.large_file.base import repository_of
from great_ai.utilities.mongo_connection import MongoConnection
from tests.large_file.machines import Site, read, write
from tests.server.running import wait_for
from tests.services import INSTALLED, Mongod


class MongoClientSite(Site):
    base = LargeFileMongo


def machine_at(url, database="files"):
    credentials = {"mongo_connection_string": url, "mongo_database": database}
    return MongoClientSite(credentials).machine()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"j": True}),
        ("w=majority&wTimeoutMS=500", {"w": "majority", "wtimeout": 500, "j": True}),
        ("journal=false", {"j": False}),
        ("fsync=true", {"fsync": True}),
        ("w=0", {"w": 0}),
    ],
)
def test_writes_wait_for_the_journal_unless_the_uri_says_otherwise(mongo_url, options, expected):
    connection = MongoConnection(f"{mongo_url}/?{options}", "concerns", "")
    with connection.database() as database:
        assert database.write_concern.document == expected
        database.written.insert_one({})


def test_files_are_acknowledged_even_where_traces_are_not(mongo_url):
    url = f"{mongo_url}/?w=0"
    assert write(machine_at(url, "unacknowledged"), "model", b"weights") == 0
    assert read(machine_at(url, "unacknowledged"), "model") == b"weights"


def test_a_pushed_file_survives_a_killed_server(mongod):
    url = f"{mongod.url}/?serverSelectionTimeoutMS=60000&heartbeatFrequencyMS=500"
    trainer = machine_at(url)
    for version in range(2):
        content = os.urandom(100_000)
        assert write(trainer, "model", content) == version
        repository_of(trainer).promote("model", version, "production")
        mongod.kill()
        mongod.start()
        assert read(machine_at(url), "model", version="production") == content


def test_push_and_get_wait_for_an_election_as_long_as_the_uri_says(tmp_path):
    with (
        Mongod(tmp_path / "mongod", "--replSet", "set") as server,
        pymongo.MongoClient(server.url, directConnection=True) as client,
    ):
        members = [{"_id": 0, "host": f"127.0.0.1:{server.port}"}]
        client.admin.command("replSetInitiate", {"_id": "set", "members": members})
        wait_for(lambda: client.admin.command("hello")["isWritablePrimary"], 60)
        urls = [
            f"{server.url}/?replicaSet=set&{option}=120000"
            for option in ("serverSelectionTimeoutMS", "timeoutMS")
        ]
        write(machine_at(urls[0]), "old", b"weights")

        client.admin.command("replSetStepDown", 10, force=True)
        assert not client.admin.command("hello")["isWritablePrimary"]
        with ThreadPoolExecutor(4) as pool:
            pushes = [pool.submit(write, machine_at(url), "new", b"") for url in urls]
            gets = [pool.submit(read, machine_at(url), "old") for url in urls]
        assert sorted(push.result() for push in pushes) == [0, 1]
        assert [get.result() for get in gets] == [b"weights", b"weights"]


def check(url):
    LargeFileMongo.configure_credentials(mongo_connection_string=url, mongo_database="files")
    repository_of(LargeFileMongo).check()


def test_a_server_without_tls_is_named_as_a_failure_of_tls(mongo_url):
    with pytest.raises(StorageError, match="over TLS"):
        check(f"{mongo_url}/?tls=true&serverSelectionTimeoutMS=3000")


def test_a_missing_certificate_file_is_named(mongo_url):
    with pytest.raises(StorageError, match="TLS file that cannot be read"):
        check(f"{mongo_url}/?tlsCAFile=absent.pem")


def test_an_untrusted_certificate_is_named(tmp_path):
    pem = tmp_path / "server.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    path = f"{INSTALLED}{os.pathsep}{os.environ['PATH']}"
    made = subprocess.run(
        ["openssl", *request.split(), "-keyout", "-"],
        env=os.environ | {"PATH": path},
        capture_output=True,
        check=True,
    )
    pem.write_bytes(made.stdout)
    arguments = ["--tlsMode", "requireTLS", "--tlsCertificateKeyFile", pem, "--tlsCAFile", pem]
    with Mongod(tmp_path, *arguments, "--tlsAllowConnectionsWithoutCertificates") as server:
        check(f"{server.url}/?tlsCAFile={pem}&serverSelectionTimeoutMS=60000")
        with pytest.raises(StorageError, match=r"over TLS \(CERTIFICATE_VERIFY_FAILED\)"):
            check(f"{server.url}/?tls=true&serverSelectionTimeoutMS=3000")
