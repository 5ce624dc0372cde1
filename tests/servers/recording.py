"""Writes what the repository keeps of the real servers: answers, repros and traces."""

import shutil
from functools import partial
from pathlib import Path

from checks import BUGS, EXPECTED, Bug, Expected, Job
from lockstep import Lockstep
from releases import HERE, TABLE

ROOT = HERE.parents[1]
SEED = ["--seed", "1"]
CASES = 10
CASES_FOR_ANSWERS = 3
KEPT_LEVELS = ("must", "robustness", "should")


def answers(lockstep: Lockstep, server: str, out: Path) -> None:
    sdk = TABLE["sdks"][server]
    words = [
        "witness",
        "-o",
        str(ROOT / f"spec/sdk/{server}.toml"),
        "--sdk",
        sdk["name"],
    ]
    words += [f"--mark={mark}" for mark in sdk["marks"]]
    words += ["--cases", str(CASES_FOR_ANSWERS)]
    for transport in ("stdio", "http"):
        lockstep.run(words + lockstep.target(server, transport), out)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def repros(lockstep: Lockstep, expected: Expected, out: Path) -> None:
    found = expected.fuzz(lockstep, out, [*SEED, "--cases", str(CASES)])
    folder = emptied(ROOT / "corpus/repros" / expected.server / expected.transport)
    for finding in found:
        if finding.level in KEPT_LEVELS:
            shutil.copy(finding.repro, folder)


def traces(lockstep: Lockstep, bug: Bug, out: Path) -> None:
    found = bug.find(lockstep, out, SEED)
    folder = emptied(ROOT / "corpus/bugs" / bug.name)
    repro = shutil.copy(found.repro, folder / "repro.jsonl")
    for side, release, code in [("affected", bug.affected, 1), ("clean", bug.clean, 0)]:
        words = ["replay", str(repro), "--save-traces"]
        lockstep.run(
            words + lockstep.target(release, bug.transport), out / side, (code,)
        )
        shutil.copy(out / side / "traces/repro.trace", folder / f"{side}.trace")


def jobs(lockstep: Lockstep) -> dict[str, Job]:
    every: dict[str, Job] = {}
    for server in TABLE["sdks"]:
        every[f"answers-{server}"] = partial(answers, lockstep, server)
    for e in EXPECTED:
        every[f"repros-{e.server}-{e.transport}"] = partial(repros, lockstep, e)
    for bug in BUGS:
        every[f"traces-{bug.name}"] = partial(traces, lockstep, bug)
    return every
