"""Runs at the start of each Python process that a test starts, and notes its warnings in a file.

Raising them would not do: a server catches errors, and nobody sees one in a destructor.
"""

import os
import sys
import warnings

FILE = os.environ["WARNINGS_FILE"]


def note(message, category, filename, lineno, *_):
    if "great_ai" in sys.modules:  # otherwise it is a tool, such as pip
        built_in = next(base for base in category.__mro__ if base.__module__ == "builtins")
        with open(FILE, "a", encoding="ascii") as file:  # noqa: PTH123  # pathlib is slow to import
            file.write(f"{(str(message), built_in.__name__, filename, lineno)!a}\n")


warnings.simplefilter("default")
warnings.showwarning = note
