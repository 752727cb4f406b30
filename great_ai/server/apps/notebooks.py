"""Running a notebook's Python as a module."""

import __future__

import ast
import asyncio
import inspect
import json
import linecache
import re
from pathlib import Path
from types import CodeType, ModuleType

_WRAPS_PYTHON = re.compile(r"%%(time|capture)\b.*")
_TIMED = re.compile(r"(\s*)%time\s+(.*)")
_NOT_PYTHON = re.compile(r"(\s*)([!%?].*|[\w\s,]+=\s*[!%].*|[\w.]+\?\??\s*|(pip|conda|ls|cd) .*)")


def run_notebook(path: Path, module: ModuleType) -> None:
    """Run each code cell, leaving out shell lines and magics."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        sources = ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells]
    except (ValueError, KeyError, TypeError):
        raise ValueError("this is not a Jupyter notebook in format 4") from None

    vars(module)["display"] = lambda *_, **__: None  # notebooks have it without an import
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    for number, source in enumerate(sources, 1):
        code = _compile(source, f"{path}, cell {number}", flags)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        result = eval(code, vars(module))
        if code.co_flags & inspect.CO_COROUTINE:
            asyncio.run(result)


def _compile(source: str, name: str, flags: int) -> CodeType:
    lines = source.replace("\r\n", "\n").split("\n")
    first = next((position for position, line in enumerate(lines) if line.strip()), 0)
    if _WRAPS_PYTHON.fullmatch(lines[first]):
        lines[first] = ""
    elif lines[first].startswith("%%"):
        lines = []
    linecache.cache[name] = (len(source), None, [line + "\n" for line in lines], name)
    while True:
        try:
            return compile("\n".join(lines), name, "exec", flags, dont_inherit=True)  # type: ignore[no-any-return]
        except SyntaxError as error:
            # Only the parser can tell a magic from a line in a string, or from `% count)`.
            if not _drop_magic(lines, (error.lineno or 0) - 1):
                raise


def _drop_magic(lines: list[str], last: int) -> bool:
    """Drop the magic on this line, or the one that it continues."""
    if not 0 <= last < len(lines):
        return False
    first = last
    while first and lines[first - 1].endswith("\\"):
        first -= 1
    if timed := _TIMED.fullmatch(lines[first]):
        lines[first] = timed[1] + timed[2]
        return True
    if not (magic := _NOT_PYTHON.fullmatch(lines[first])):
        return False
    while lines[last].endswith("\\") and last + 1 < len(lines):
        last += 1
    lines[first : last + 1] = [magic[1] + "pass", *[""] * (last - first)]
    return True
