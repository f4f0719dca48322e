"""The `npuc` command of the wheel."""

import os
import sys

from npuc import _PROGRAM


def main() -> None:
    os.execv(_PROGRAM, [str(_PROGRAM), *sys.argv[1:]])


if __name__ == "__main__":
    main()
