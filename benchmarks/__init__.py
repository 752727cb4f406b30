"""Measurements behind the documentation's figures; run each as `python -m benchmarks.NAME`."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
WORK = REPOSITORY / "benchmarks" / ".work"
