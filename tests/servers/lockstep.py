"""Runs mcp-lockstep on the installed servers, and reads its reports."""

import json
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from releases import HERE, RELEASES

POLL_SECONDS = 0.2
SHOWN_EVENTS = 12
SHOWN_CHARS = 200
# For a machine that is busy with other work.
PATIENT = ["--startup-timeout", "3m"]
# The servers that the rmcp-server example holds.
RMCP_ARGUMENTS = {"rmcp": [], "tasks-rmcp": ["tasks"]}


class Mismatch(Exception):
    """mcp-lockstep did not do what a check expects."""


@dataclass(frozen=True)
class Finding:
    rule: str
    level: str
    verdict: str
    summary: str
    repro: Path
    exchange: list[str]
    evidence: list[str]
    origin: str
    concerns: list[str]
    fails_gate: bool

    def grounds(self) -> str:
        """Enough to judge the finding from a CI log, when its folder is gone."""
        lines = [*self.exchange[-SHOWN_EVENTS:], *self.evidence]
        return "".join(f"\n    {line[:SHOWN_CHARS]}" for line in lines)


def findings(out: Path) -> list[Finding]:
    report = out / "report.json"
    listed = json.loads(report.read_text())["findings"] if report.exists() else []
    return [
        Finding(
            f["rule"],
            f["level"],
            f["verdict"],
            f["summary"],
            out / f["repro"],
            [f"{event['from']}: {event['text']}" for event in f["exchange"]],
            f["evidence"],
            f["origin"],
            f.get("concerns", []),
            f["fails_gate"],
        )
        for f in listed
    ]


@dataclass(frozen=True)
class Lockstep:
    binary: Path
    rmcp: Path

    def target(self, server: str, transport: str) -> list[str]:
        release = None if server in RMCP_ARGUMENTS else RELEASES[server]
        if release and release.sandbox:
            env = [word for pair in release.env for word in ("--env", pair)]
            fixture = ["--fixture", str(HERE / "fixture")]
            return ["--stdio", release.command(), "--sandbox", *fixture, *env]
        if release and release.registry == "pypi":
            warm_up(release.command())
        command = (
            release.command()
            if release
            else shlex.join([str(self.rmcp), *RMCP_ARGUMENTS[server]])
        )
        if transport == "http":
            url = "http://127.0.0.1:{port}/mcp"
            return ["--http", url, "--spawn", f"{command} {{port}}"]
        if release and release.fixture:
            return ["--stdio", command, "--fixture", str(HERE / "fixture")]
        return ["--stdio", command]

    def run(
        self,
        words: list[str],
        out: Path,
        exits: tuple[int, ...] = (0,),
        enough: Callable[[], bool] = lambda: False,
        folder: Path | None = None,
    ) -> None:
        """Runs a command to its end, or stops it once it has done `enough`."""
        out.mkdir(parents=True, exist_ok=True)
        log = out / "log"
        with log.open("w") as sink:
            command = [str(self.binary), *words, *PATIENT, "--out", str(out)]
            with subprocess.Popen(
                command, stdout=sink, stderr=sink, cwd=folder
            ) as process:
                while not has_ended(process):
                    if enough():
                        process.terminate()
                        return
        if process.returncode not in exits:
            told = f"{shlex.join(command)} exited {process.returncode}"
            raise Mismatch(f"{told}:\n{log.read_text()}")


@cache
def warm_up(command: str) -> None:
    """One start writes Python's bytecode, which many at once would each compile."""
    words = shlex.split(command)
    subprocess.run(words, input=b"", capture_output=True, check=False, timeout=180)


def has_ended(process: subprocess.Popen[bytes]) -> bool:
    try:
        process.wait(POLL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True
