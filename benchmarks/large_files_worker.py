"""One timed step of `benchmarks.large_files`, in a process of its own so its memory is its own.

It also runs under great-ai 0.1.11's Python 3.10, whose `LargeFileS3` has the same interface.
"""

import json
import resource
import sys
import time
from collections.abc import Callable


def bare_steps(credentials: dict[str, str], source: str) -> dict[str, Callable[[], object]]:
    import boto3

    bucket = credentials["large_files_bucket_name"]

    def transfer(method: str, *arguments: str) -> None:
        client = boto3.client(
            "s3",
            endpoint_url=credentials["aws_endpoint_url"],
            region_name=credentials["aws_region_name"],
            aws_access_key_id=credentials["aws_access_key_id"],
            aws_secret_access_key=credentials["aws_secret_access_key"],
        )
        getattr(client, method)(*arguments)

    return {
        "push": lambda: transfer("upload_file", source, bucket, "weights"),
        "pull": lambda: transfer("download_file", bucket, "weights", "weights"),
    }


def large_file_steps(credentials: dict[str, str], source: str) -> dict[str, Callable[[], object]]:
    import boto3  # noqa: F401 (no tool's imports are timed)

    from great_ai.large_file import LargeFileS3

    LargeFileS3.configure_credentials(**credentials)

    def open_cached() -> None:
        with LargeFileS3("weights", "rb") as file:
            file.read(1)

    def open_offline() -> None:
        with LargeFileS3("weights", "rb", cache_only_mode=True) as file:
            file.read(1)

    return {
        "push": lambda: LargeFileS3("weights", "w").push(source, hide_progress=True),
        "pull": lambda: LargeFileS3("weights").get(hide_progress=True),
        "open": open_cached,
        "open offline": open_offline,
    }


def main() -> None:
    tool, step, repeats, source, credentials = sys.argv[1:]
    steps = bare_steps if tool == "boto3" else large_file_steps
    action = steps(json.loads(credentials), source)[step]
    seconds = []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    print(json.dumps({"seconds": seconds, "peak_bytes": peak}))


if __name__ == "__main__":
    main()
