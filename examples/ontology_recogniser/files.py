"""Read the files that a user names, and say what is wrong with them."""

from pathlib import Path


class InputError(ValueError):
    """Something that the user can mend; the message says how."""


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with its line ends as they are so that offsets hold."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from error
