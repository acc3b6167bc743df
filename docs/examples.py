"""Run each example of the manual, and write all that it prints below it. A test checks that nothing would change."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```console\n\$ sparklog (.*)\n(?s:.*?)^```", re.M)
# What docs/basics.md tells the reader to set, and a terminal's width.
SETTINGS = {"SPARKLOG_LOG_DIR": "sample_eventlogs", "SPARKLOG_TZ": "GMT+8", "COLUMNS": "100"}


def with_output(arguments: str) -> str:
    command = [sys.executable, "-m", "sparklog", *shlex.split(arguments)]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | SETTINGS, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    if done.returncode > 1:
        raise RuntimeError(f"sparklog {arguments} ended with status {done.returncode}:\n{done.stdout}")
    return f"```console\n$ sparklog {arguments}\n{done.stdout.replace(f'{ROOT}/', '').rstrip()}\n```"


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(EXAMPLE.sub(lambda found: with_output(found[1]), page.read_text("utf-8")), "utf-8")
