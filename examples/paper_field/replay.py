"""Send labelled titles to a running service, give each label as feedback, and print the score."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from sklearn.metrics import accuracy_score, f1_score

from examples.paper_field.data import DataError, Paper, read_papers
from great_ai import ClassificationOutput, RemoteCallError, call_remote_great_ai

CLIENTS = 8


def replay(papers: list[Paper], url: str, api_key: str | None) -> list[str]:
    """Return the field that the service predicted for each paper."""
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}

    with httpx.Client(base_url=url, headers=headers, timeout=60) as client:

        def predict_then_correct(paper: Paper) -> str:
            trace = call_remote_great_ai(
                url, {"title": paper.text}, model_class=ClassificationOutput, api_key=api_key
            )
            feedback = {"feedback": paper.label}
            client.put(f"traces/{trace.trace_id}/feedback", json=feedback).raise_for_status()
            return str(trace.output.label)

        with ThreadPoolExecutor(CLIENTS) as clients:
            return list(clients.map(predict_then_correct, papers))


def main() -> None:
    parser = argparse.ArgumentParser("python -m examples.paper_field.replay", description=__doc__)
    parser.add_argument("file", type=Path, help="JSON Lines of text and label")
    parser.add_argument("--url", default="http://127.0.0.1:6060", help="default: %(default)s")
    arguments = parser.parse_args()
    try:
        papers = read_papers(arguments.file)
        predicted = replay(papers, arguments.url, os.environ.get("GREAT_AI_API_KEY"))
    except (DataError, RemoteCallError, httpx.HTTPError, httpx.InvalidURL) as error:
        sys.exit(str(error))

    expected = [paper.label for paper in papers]
    print(
        f"Sent {len(papers):,} titles and their feedback: "
        f"macro-F1 {f1_score(expected, predicted, average='macro'):.3f}, "
        f"accuracy {accuracy_score(expected, predicted):.3f}."
    )


if __name__ == "__main__":
    main()
