"""Versioned files and folders, kept on this machine, on S3 or in MongoDB."""

from great_ai.large_file.backends import LargeFileLocal, LargeFileMongo, LargeFileS3
from great_ai.large_file.base import LargeFileBase

__all__ = ["LargeFileBase", "LargeFileLocal", "LargeFileMongo", "LargeFileS3"]
