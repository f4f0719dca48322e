"""Shell completions, made from what `npuc --help` says."""

import re
import subprocess
from pathlib import Path

# For each flag, the values that it lists.
Flags = dict[str, list[str]]


def read_commands(program: Path) -> dict[str, Flags]:
    def help_of(*command: str) -> str:
        return subprocess.check_output([program, *command, "--help"], text=True)

    commands: dict[str, Flags] = {}
    for name in re.findall(r"^  ([a-z]+) ", help_of().split("SUBCOMMANDS:")[1], re.MULTILINE):
        found = re.findall(
            r"^ +(?:-\w, +)?(--[a-z0-9-]+)(?: \w+:\{(.*?)\})?", help_of(name), re.MULTILINE
        )
        commands[name] = {flag: values.split(",") if values else [] for flag, values in found}
    return commands


def for_bash(commands: dict[str, Flags]) -> str:
    cases = []
    for name, flags in commands.items():
        cases += [
            f"    {name}:{flag}:*) words='{' '.join(values)}' ;;"
            for flag, values in flags.items()
            if values
        ]
        cases.append(f"    {name}:*:-*) words='{' '.join(flags)}' ;;")
    lines = [
        "_npuc() {",
        "  local words=",
        '  case "${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]}:${COMP_WORDS[COMP_CWORD]}" in',
        *cases,
        "  esac",
        f"  ((COMP_CWORD > 1)) || words='{' '.join(commands)}'",
        '  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))',
        "}",
        "complete -o default -F _npuc npuc",
    ]
    return "\n".join(lines) + "\n"


def for_fish(commands: dict[str, Flags]) -> str:
    lines = [f"complete -c npuc -n __fish_use_subcommand -f -a '{' '.join(commands)}'"]
    for name, flags in commands.items():
        for flag, values in flags.items():
            choices = f" -x -a '{' '.join(values)}'" if values else ""
            lines.append(
                f"complete -c npuc -n '__fish_seen_subcommand_from {name}' -l {flag[2:]}{choices}"
            )
    return "\n".join(lines) + "\n"


def write_completions(program: Path, share: Path) -> None:
    commands = read_commands(program)
    for name, text in (
        ("bash-completion/completions/npuc", for_bash(commands)),
        ("fish/vendor_completions.d/npuc.fish", for_fish(commands)),
    ):
        (share / name).parent.mkdir(parents=True)
        (share / name).write_text(text)
