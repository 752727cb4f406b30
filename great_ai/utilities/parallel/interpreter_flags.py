"""The command-line flags that start another interpreter with the settings of this one."""

import re
import sys
from collections.abc import Iterator

# `-i` is left out, because a worker must not end at a prompt.
_LETTERS = {
    "bytes_warning": "b",
    "debug": "d",
    "dont_write_bytecode": "B",
    "ignore_environment": "E",
    "isolated": "I",
    "no_site": "S",
    "no_user_site": "s",
    "optimize": "O",
    "quiet": "q",
    "safe_path": "P",
    "verbose": "v",
}
# These are the `-X` options that `multiprocessing` gives its workers, apart from `dev`.
_INHERITED_X_OPTIONS = {
    "faulthandler",
    "frozen_modules",
    "gil",
    "importtime",
    "showrefcount",
    "tracemalloc",
    "utf8",
}
# Flags may share an argument, which ends with the first that takes a value, as in `-OXutf8`.
_FLAG_WITH_VALUE = re.compile(r"-[a-zA-Z]*?([cmWX])(.*)", re.DOTALL)


def interpreter_flags() -> list[str]:
    flags = []
    for name, letter in _LETTERS.items():
        if count := getattr(sys.flags, name):
            flags.append("-" + letter * count)
    for option in sys.warnoptions:
        flags += ["-W", option]
    if sys.flags.dev_mode:
        flags += ["-X", "dev"]
    for option in _x_options():
        name = option.partition("=")[0]
        if name in _INHERITED_X_OPTIONS:
            flags += ["-X", option]
    return flags


def _x_options() -> Iterator[str]:
    """Read the `-X` options from the command line, because `sys.flags` lacks most of them."""
    arguments = iter(sys.orig_argv[1:])
    for argument in arguments:
        if argument in ("-", "--") or not argument.startswith("-"):
            return  # The remaining arguments belong to the script.
        if argument == "--check-hash-based-pycs":
            next(arguments, None)
        elif match := _FLAG_WITH_VALUE.fullmatch(argument):
            letter, attached_value = match.groups()
            if letter in ("c", "m"):
                return  # The remaining arguments belong to the command or the module.
            value = attached_value or next(arguments, "")
            if letter == "X":
                yield value
