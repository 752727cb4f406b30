"""One store as several machines see it, and ways to reach behind it."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import gridfs
import pymongo

from great_ai.large_file import LargeFileLocal, LargeFileMongo, LargeFileS3

COMPAT = Path(__file__).parents[1] / "compat"
REMOTE_KINDS = ["s3", "mongodb"]
KINDS = ["local", *REMOTE_KINDS]


def write(backend, name, content, **options):
    large_file = backend(name, "wb", **options)
    with large_file as file:
        file.write(content)
    return large_file.version


def read(backend, name, **options):
    with backend(name, "rb", **options) as file:
        return file.read()


def tree(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }


class Site:
    base = LargeFileLocal

    def __init__(self, credentials):
        self.credentials = credentials

    def new_cache_path(self):
        return Path(f"cache-{uuid.uuid4().hex}").absolute()

    def machine(self, **settings):
        """The back end with a download cache of its own."""
        backend = type("Machine", (self.base,), {"cache_path": self.new_cache_path(), **settings})
        backend.configure_credentials(**self.credentials)
        return backend

    def spawn(self, backend, code):
        """Run `code` in another process, where `LargeFile` is set up like `backend`."""
        prelude = (
            f"from great_ai.large_file import {self.base.__name__} as LargeFile\n"
            f"LargeFile.cache_path = {str(backend.cache_path)!r}\n"
            f"LargeFile.configure_credentials(**{json.dumps(self.credentials)})\n"
        )
        command = [sys.executable, "-c", prelude + code]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


class LocalSite(Site):
    def new_cache_path(self):
        return Path("store").absolute()

    def content_count(self):
        return len(list(self.new_cache_path().glob("*-*")))

    def set_ledger(self, name, text):
        path = self.new_cache_path() / "_great_ai" / "ledgers" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


class S3Site(Site):
    base = LargeFileS3

    def __init__(self, credentials, client):
        super().__init__(credentials)
        self.client = client
        self.bucket = credentials["large_files_bucket_name"]

    def keys(self, prefix=""):
        answer = self.client.list_objects_v2(Bucket=self.bucket, Prefix=prefix)
        return [item["Key"] for item in answer.get("Contents", [])]

    def put(self, key, content):
        self.client.put_object(Bucket=self.bucket, Key=key, Body=content)

    def put_old(self, name, version, archive):
        self.put(f"{name}/{version}", archive)

    def put_content(self, name, content_id, content):
        self.put(f".great-ai/content/{name}/{content_id}", content)

    def set_ledger(self, name, text):
        self.put(f".great-ai/ledgers/{name}.json", text)

    def content_count(self):
        return len(self.keys()) - len(self.keys(".great-ai/ledgers/"))

    def unfinished_count(self):
        return len(self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", []))

    def sibling(self):
        bucket = f"{self.bucket}-2"
        self.client.create_bucket(Bucket=bucket)
        return S3Site(self.credentials | {"large_files_bucket_name": bucket}, self.client)

    def damage(self, edit):
        for key in self.keys(".great-ai/content/"):
            self.put(key, edit(self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read()))


class MongoSite(Site):
    base = LargeFileMongo

    def __init__(self, credentials, client):
        super().__init__(credentials)
        self.database = client[credentials["mongo_database"]]

    def put_old(self, name, version, archive):
        gridfs.GridFS(self.database).put(archive, filename=f"{name}_{version}")

    def put_content(self, name, content_id, content):
        gridfs.GridFS(self.database).put(content, _id=f"{name}/{content_id}", filename=content_id)

    def set_ledger(self, name, text):
        document = {"ledger": text, "revision": "first"}
        self.database.great_ai_ledgers.replace_one({"_id": name}, document, upsert=True)

    def content_count(self):
        return len(self.database.fs.chunks.distinct("files_id"))

    def unfinished_count(self):
        return self.content_count() - self.database.fs.files.count_documents({})

    def sibling(self):
        credentials = self.credentials | {"mongo_database": f"{self.database.name}_2"}
        return MongoSite(credentials, self.database.client)

    def damage(self, edit):
        chunks = self.database.fs.chunks
        for chunk in list(chunks.find()):
            chunks.update_one({"_id": chunk["_id"]}, {"$set": {"data": edit(chunk["data"])}})


def site_of(kind, request):
    fixture = request.getfixturevalue
    if kind == "local":
        return LocalSite({})
    if kind == "s3":
        return S3Site(fixture("s3_credentials"), fixture("s3_client"))
    client = pymongo.MongoClient(fixture("mongo_url"))
    request.addfinalizer(client.close)
    return MongoSite(fixture("mongo_credentials"), client)
