"""Runs the pages of docs/guides, and checks that their commands still print what they show.

Arguments: the folder of the programs, then the pages to run (default: all). Pages that need PyTorch skip without it.
On a page, an `sh` block is run, a `diff` block is applied, and each line of a `text` block must be in the output of the
`sh` block before it. Spacing and fractional numbers are not compared, since times and last digits vary by machine.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
VARYING = re.compile(r"[\d.]+ (?:[num]s|threads?)\b|-?\d+\.\d+(?:e[-+]\d+)?x?|\b\d+x(?!\w)")


def essence(line: str) -> str:
    return " ".join(VARYING.sub("#", line).split())


def apply(patch: str, folder: Path) -> None:
    """The first line is `--- FILE`. Hunks are found by their text, and separated by `@@`."""
    header, _, hunks = patch.partition("\n")
    file = folder / header.removeprefix("--- ")
    text = file.read_text()
    for hunk in hunks.split("@@\n"):
        old, new = ("".join(line[1:] for line in hunk.splitlines(True) if line[0] != sign) for sign in "+-")
        if text.count(old) != 1:
            raise ValueError(f"{file.name} does not hold this exactly once:\n{old}")
        text = text.replace(old, new)
    file.write_text(text)


def run(commands: str, folder: Path, programs: Path) -> str:
    """A command must exit with 0, or with 1 where its comment says so."""
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "CPATH": str(ROOT / "core")}
    output = ""
    for line in commands.replace("\\\n", "").splitlines():
        command, _, comment = line.partition("  # ")
        if command.startswith("opscope view"):
            command += " --screenshot view.png"
        done = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)
        if done.returncode != (1 if "exits with 1" in comment else 0):
            raise ValueError(f"`{command}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        output += done.stdout
    return output


def follow(page: str, folder: Path, programs: Path) -> None:
    shutil.copytree(ROOT / "resources/examples/guides", folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "resources/examples/plugin", folder / "plugin")
    shutil.copy(ROOT / "python/dump_torch.py", folder)
    output = ""
    for kind, body in BLOCK.findall(page):
        if kind == "sh":
            output = run(body, folder, programs)
        elif kind == "diff":
            apply(body, folder)
        elif kind == "text":
            printed = {essence(line) for line in output.splitlines()}
            missing = [line for line in body.splitlines() if line and essence(line) not in printed]
            if missing:
                raise ValueError("these lines were not printed:\n" + "\n".join(missing) + f"\n\nThese were:\n{output}")


def main() -> int:
    programs = Path(sys.argv[1]).resolve()
    pages = [Path(name) for name in sys.argv[2:]] or sorted((ROOT / "docs/guides").glob("[a-z]*.md"))
    failures = 0
    for page in pages:
        text = page.read_text()
        if "\npython " in text and not importlib.util.find_spec("torch"):
            print(f"{page.name}: skipped, since it needs PyTorch")
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                follow(text, Path(folder), programs)
                print(f"{page.name}: as shown")
            except ValueError as error:
                print(f"{page.name}: {error}")
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
