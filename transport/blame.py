"""Tells a user's own code from the lab's and from Python's, to point at the right line."""

import sysconfig
import traceback
from pathlib import Path
from types import TracebackType

# Not resolved: the packages are links, and a user's file may lie beside their targets.
_LAB = f"{Path(__file__).parent.parent}/"
_STANDARD = f"{sysconfig.get_path('stdlib')}/"

# Left alone, a `sys.exit()` in a user's code would end the lab with the exit code of a valid run.
FAILURES = (Exception, SystemExit)


def is_standard(file: str) -> bool:
    return file.startswith(("<frozen", _STANDARD)) and "-packages/" not in file


def is_users(file: str) -> bool:
    return not (file.startswith(("<", _LAB)) or is_standard(file) or "-packages/" in file)


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _first_users_frame(error: BaseException) -> TracebackType | None:
    frame = error.__traceback__
    while frame and not is_users(frame.tb_frame.f_code.co_filename):
        frame = frame.tb_next
    return frame


def raised_by_user(error: BaseException) -> bool:
    return _first_users_frame(error) is not None


def users_traceback(error: BaseException) -> str:
    """From where the lab called the user's code; all of it, if no such call is in it."""
    start = _first_users_frame(error) or error.__traceback__
    return "".join(traceback.format_exception(type(error), error, start))
