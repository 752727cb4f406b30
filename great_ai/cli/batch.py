"""`great-ai batch`."""

import sys
from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from great_ai.cli.reporting import AppArgument, JsonFlag, prints_to_stderr, report
from great_ai.errors import GreatAIError

if TYPE_CHECKING:
    from great_ai.tracing.documents import Document


def batch(
    app: AppArgument,
    file: Annotated[
        Path, typer.Argument(metavar="INPUT", help="CSV, TSV or JSON Lines of arguments by name.")
    ],
    output: Annotated[Path, typer.Option(help="The traces, as JSON Lines or, for .csv, a table.")],
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask scheduler's URL, to run on its workers.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a wrapped function over each row of a file, on every core or on a cluster."""
    from great_ai.server.apps.files import locate

    if output.exists() and any(p.exists() and output.samefile(p) for p in (file, locate(app)[0])):
        raise typer.BadParameter("That would overwrite the input.", param_hint="--output")
    if output.suffix.lower() in (".tsv", ".xlsx", ".xls") or not output.parent.is_dir():
        raise typer.BadParameter(
            "Name a .jsonl or .csv file in a folder that exists.", param_hint="--output"
        )
    with prints_to_stderr() if as_json else nullcontext():
        tally = _run(app, file, output, scheduler)
    text = f"{tally['succeeded']:,} rows succeeded and {tally['failed']:,} failed. See {output}."
    report({**tally, "output": str(output)}, text, as_json=as_json)
    if tally["failed"]:
        raise typer.Exit(1)


def _run(app: str, file: Path, output: Path, scheduler: str | None) -> Counter[str]:
    """Write the traces, name each row that fails, and count both kinds."""
    from pydantic_core import to_json
    from tqdm import tqdm

    from great_ai import runtime
    from great_ai.batch.rows import read_rows
    from great_ai.batch.running import run_items
    from great_ai.batch.task import Item
    from great_ai.server.apps.finding import load_function
    from great_ai.tracing.files import write_csv
    from great_ai.tracing.responses import to_response

    function = load_function(app)
    current = runtime.current()  # the app has configured it by now
    max_row_bytes = current.settings.limits.max_body_bytes
    rows = read_rows(file, function.signature, max_row_bytes, function.secrets)
    lines: deque[int] = deque()
    tally = Counter(succeeded=0, failed=0)

    def fail(line: int, problem: str) -> None:
        tally["failed"] += 1
        tqdm.write(f"{file.name}, line {line}: {problem}", file=sys.stderr)

    def items() -> Iterator[Item]:
        for line, arguments, problem in rows:
            if problem is None:
                lines.append(line)
                yield Item((), arguments, is_converted=True)
            else:
                fail(line, problem)

    def documents(executor: Any) -> Generator["Document", None, None]:
        with closing(run_items(function, current, items(), executor=executor)) as results:
            for document, _, failure in results:
                line = lines.popleft()
                if failure is None:
                    tally["succeeded"] += 1
                else:
                    fail(line, str(document["exception"]))
                yield document

    is_table = output.suffix.lower() == ".csv"
    with _cluster(scheduler, function.module) as executor, closing(documents(executor)) as rest:
        # The output is opened once the run is under way, so a failure to start spares an old one.
        traces = chain([*islice(rest, 1)], rest)
        with output.open("w", encoding="utf-8-sig" if is_table else "utf-8", newline="") as written:
            if is_table:
                write_csv(traces, written)
            else:
                written.writelines(f"{to_json(to_response(trace)).decode()}\n" for trace in traces)
    return tally


def _cluster(scheduler: str | None, app_module: str) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    import cloudpickle

    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise GreatAIError("--scheduler needs Dask. Run: pip install 'great-ai[dask]'") from None
    # The cluster has the libraries, but not the file that is being run.
    cloudpickle.register_pickle_by_value(sys.modules[app_module])
    return Client(scheduler, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
