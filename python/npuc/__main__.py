"""The `npuc` command of the wheel."""

import os
import sys

from ._command import PROGRAM


def main() -> None:
    os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])


if __name__ == "__main__":
    main()
