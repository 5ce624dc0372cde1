"""Writes what the repository keeps of the real servers: answers, repros and traces."""

import re
import shutil
import sys
from functools import partial
from pathlib import Path

from checks import BUGS, EXPECTED, Bug, Expected, Job, emptied
from lockstep import Finding, Lockstep
from releases import HERE, HOME, TABLE

ROOT = HERE.parents[1]
CASES_FOR_ANSWERS = 20
# The checks stop at a first guess. A repro with more lines than this is shrunk further.
SHORT = 6
KEPT_LEVELS = ("must", "robustness", "should")


def answers(lockstep: Lockstep, server: str, out: Path) -> None:
    words = [
        "witness",
        "-o",
        str(ROOT / f"spec/sdk/{server}.toml"),
        "--sdk",
        TABLE["sdks"][server],
    ]
    words += ["--cases", str(CASES_FOR_ANSWERS)]
    for transport in ("stdio", "http"):
        lockstep.run(words + lockstep.target(server, transport), out)


def keep(lockstep: Lockstep, finding: Finding, target: list[str], path: Path) -> None:
    if len(finding.repro.read_text().splitlines()) <= SHORT:
        shutil.copy(finding.repro, path)
    else:
        words = ["shrink", str(finding.repro), "-o", str(path), "--shrink-time", "5m"]
        lockstep.run(words + target, finding.repro.with_suffix(""))


def repros(lockstep: Lockstep, expected: Expected, out: Path) -> None:
    found = expected.fuzz(lockstep, out)
    target = lockstep.target(expected.server, expected.transport)
    folder = emptied(ROOT / "corpus/repros" / expected.server / expected.transport)
    for finding in found:
        if finding.level in KEPT_LEVELS:
            keep(lockstep, finding, target, folder / finding.repro.name)


def without_local_paths(text: str) -> str:
    text = re.sub(r"/tmp/lockstep-\w+/\w+", "/fixture", text)
    for folder, name in [(HOME, "/servers"), (ROOT, ""), (sys.base_prefix, "/python")]:
        text = text.replace(str(folder), name)
    return text


def traces(lockstep: Lockstep, bug: Bug, out: Path) -> None:
    found = bug.find(lockstep, out)
    folder = emptied(ROOT / "corpus/bugs" / bug.name)
    repro = folder / "repro.jsonl"
    keep(lockstep, found, lockstep.target(bug.affected, bug.transport), repro)
    for release, (side, code) in zip(bug.servers, [("affected", 1), ("clean", 0)]):
        words = ["replay", str(repro), "--save-traces", *bug.flags]
        lockstep.run(
            words + lockstep.target(release, bug.transport), out / side, (code,)
        )
        trace = (out / side / "traces/repro.trace").read_text()
        (folder / f"{side}.trace").write_text(without_local_paths(trace))


def jobs(lockstep: Lockstep) -> dict[str, Job]:
    every: dict[str, Job] = {}
    for server in TABLE["sdks"]:
        every[f"answers-{server}"] = Job([server], partial(answers, lockstep, server))
    for e in EXPECTED:
        every[f"repros-{e.server}-{e.transport}"] = Job(
            [e.server], partial(repros, lockstep, e)
        )
    for bug in BUGS:
        every[f"traces-{bug.name}"] = Job(bug.servers, partial(traces, lockstep, bug))
    return every
