"""Gives each tool that we compare against a virtual environment of its own.

`python -m benchmarks.peers [NAME...]` installs them ahead of a run.
"""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from benchmarks import WORK

OLD_GREAT_AI = "great-ai-0.1.11"


def _as_here(*names: str) -> list[str]:
    return [f"{name}=={version(name)}" for name in names]


# The servers load a model that is trained here, and get the HTTP parser and event loop that we use.
_SAME_AS_OURS = [*_as_here("scikit-learn", "httptools"), "uvloop"]

REQUIREMENTS = {
    "fastapi": ["fastapi", *_as_here("uvicorn", "pandas"), *_SAME_AS_OURS],
    "bentoml": ["bentoml==1.4.40", *_SAME_AS_OURS],
    "litserve": ["litserve==0.2.19", *_SAME_AS_OURS],
    "mlserver": ["mlserver==1.7.1", *_SAME_AS_OURS],
    "mosec": ["mosec==0.9.8", "pydantic", *_SAME_AS_OURS],
    "evidently": ["evidently==0.7.23", "pandas<3"],
    "nannyml": ["nannyml==0.13.1", "statsmodels"],
    OLD_GREAT_AI: [
        "great-ai==0.1.11",
        "pydantic<2",
        "typeguard<3",
        "fastapi==0.86.0",
        "uvicorn[standard]==0.19.0",
        "dash==2.7.0",
        "plotly<6",
        "pandas<2",
        "numpy<2",
        "anyio<4",
        "flask<2.3",
        "werkzeug<2.3",
        "setuptools<80",
        "pymongo==4.3.3",
    ],
}


def peer_python(name: str) -> Path:
    """Return the interpreter of a peer's environment, which the first call installs.

    Run great-ai 0.1.11 from a folder other than the repository's root, or `import great_ai`
    finds this project instead.

    Args:
        name: A key of `REQUIREMENTS`.
    """
    if name not in REQUIREMENTS:
        raise ValueError(f"There is no peer {name!r}; choose from {', '.join(REQUIREMENTS)}.")
    environment = WORK / "peers" / name
    python = environment / "bin" / "python"
    receipt = environment / "installed.txt"
    wanted = "\n".join(REQUIREMENTS[name])

    environment.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(environment.parent / f"{name}.lock"):
        if not (receipt.exists() and receipt.read_text() == wanted):
            print(f"Installing {name} into {environment}", file=sys.stderr)
            base = _python_3_10() if name == OLD_GREAT_AI else sys.executable
            subprocess.run([base, "-m", "venv", "--clear", environment], check=True)
            install = [str(python), "-m", "pip", "install", "--quiet"]
            # The pip that comes with Python 3.11 can fail to resolve MLServer's requirements.
            subprocess.run([*install, "pip>=25.1"], check=True, cwd=environment)
            subprocess.run([*install, *REQUIREMENTS[name]], check=True, cwd=environment)
            receipt.write_text(wanted)
    return python


def _python_3_10() -> str:
    python = shutil.which(os.environ.get("PYTHON_3_10", "python3.10"))
    # A version manager's shim can be on PATH and still refuse to run.
    if python is None or subprocess.run([python, "--version"], capture_output=True).returncode:
        raise SystemExit(
            "great-ai 0.1.11 needs Python 3.10. Put a working python3.10 on PATH, "
            "or set PYTHON_3_10 to its path."
        )
    return python


if __name__ == "__main__":
    for peer in sys.argv[1:] or REQUIREMENTS:
        print(peer_python(peer))
