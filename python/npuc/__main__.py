"""The `npuc` command of the wheel."""

import os
import signal
import subprocess
import sys

from ._command import PROGRAM


def main() -> None:
    command = [str(PROGRAM), *sys.argv[1:]]
    if sys.platform != "win32":
        os.execv(PROGRAM, command)
    # Windows has no exec. The program gets Ctrl-C too, and decides how to end.
    signal.signal(signal.SIGINT, lambda *_: None)
    code = subprocess.call(command)
    sys.exit(code - (1 << 32) if code >= 1 << 31 else code)


if __name__ == "__main__":
    main()
