"""Starts this interpreter again with cudashim's library preloaded.

`cudashim enable` or `cudashim fix` has put this file here. `cudashim disable` removes it, and
CUDASHIM_ENABLED=off passes it over. Whenever something is in doubt, Python goes on as it is.
"""

import os
import sys

FOLDER = os.fsencode(os.path.dirname(os.path.abspath(__file__)))
MARK = b"CUDASHIM_ENABLED"
# Who has started again, and then the variables that came from the settings.
START = b"CUDASHIM_ENABLED_START"


def words_in(path: bytes) -> "list[bytes]":
    with open(path, "rb") as file:
        return file.read().split(b"\0")[:-1]


def variables_in(path: bytes) -> "dict[bytes, bytes]":
    # Of two equal names the first counts, as in getenv.
    return dict(word.partition(b"=")[::2] for word in reversed(words_in(path)))


def is_starting() -> bool:
    """False in a program that embeds Python, and once any of the user's code may have run."""
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
    program = os.readlink("/proc/self/exe")
    if not (
        frame.f_globals.get("__name__") in ("importlib._bootstrap", "_frozen_importlib")
        and os.path.basename(program).startswith(("python", "pypy"))
        and os.path.samefile(program, sys.executable)
    ):
        return False
    # This raises ValueError in a second interpreter of a process that is running already.
    __import__("_signal").set_wakeup_fd(-1)
    return True


def has_glibc(least: bytes) -> bool:
    """A shared environment may be started on an older system, where the shim would not load."""
    version = os.fsencode(os.confstr("CS_GNU_LIBC_VERSION") or "").split()[1]
    return [int(part) for part in version.split(b".")] >= [int(part) for part in least.split(b".")]


def command() -> "tuple[bytes, list[bytes]]":
    """A script is started as a script again, so that `ps` and `pkill` still know it by its name."""
    words = words_in(b"/proc/self/cmdline")
    with open("/proc/self/comm", "rb") as file:
        name = file.read()[:-1]
    names = [os.path.basename(word)[:15] for word in words[:3]]
    at = names.index(name) if name in names else 0
    if at > 0 and os.access(words[at], os.X_OK):
        return words[at], words[at:]
    return os.fsencode(sys.executable), words


def start_again() -> None:
    # Python may have changed its own variables, and must do so again.
    variables = variables_in(b"/proc/self/environ")
    preloads = variables.get(b"LD_PRELOAD", b"")
    has_shim = b"libcudashim.so" in preloads
    earlier = variables.get(START, b"").split(b"\n")
    me = os.fsencode(str(os.getpid()) + " " + sys.executable)
    if variables.get(MARK) == b"off" or (variables.get(MARK) == FOLDER and has_shim):
        return
    # Once is enough. The loader may have taken LD_PRELOAD away, or two folders may be enabled.
    if earlier[0] == me:
        return
    settings = variables_in(FOLDER + b"/settings")
    shim = os.path.normpath(os.path.join(FOLDER, settings[b"shim"]))
    if not (
        settings[b"format"] == b"1"
        and os.path.samefile(settings.get(b"prefix", sys.prefix), sys.prefix)
        and os.access(shim, os.R_OK)
        and b" " not in shim
        and b":" not in shim
        and has_glibc(settings[b"glibc"])
        and is_starting()
    ):
        return
    for name in earlier[1:]:  # They are those of the environment that has started this one.
        variables.pop(name, None)
    added = [name for name in settings if name.isupper() and name not in variables]
    variables.update((name, settings[name]) for name in added)
    variables.update({MARK: FOLDER, START: b"\n".join([me, *added])})
    if not has_shim:
        variables[b"LD_PRELOAD"] = preloads + b":" + shim if preloads else shim
    variables.pop(b"", None)
    os.execve(*command(), variables)


try:  # noqa: SIM105 - contextlib would slow every start down
    start_again()
except Exception:
    pass
