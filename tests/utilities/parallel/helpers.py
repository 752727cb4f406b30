import subprocess
import sys
import textwrap
import time
from pathlib import Path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def is_gone(pid):
    import psutil  # not in every worker that imports this module

    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def script_command(source):
    Path("script.py").write_text(textwrap.dedent(source))
    return [sys.executable, "script.py"]


def run_script(source):
    done = subprocess.run(script_command(source), capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout
