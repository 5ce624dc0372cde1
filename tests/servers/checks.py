"""What mcp-lockstep has to find on the real servers, and what it must not."""

import re
import shutil
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import origins
from lockstep import Finding, Lockstep, Mismatch, findings
from releases import HERE, HOME

# Much of a job's time goes on waiting for deadlines, so there is one more than two cores can run.
JOBS_AT_ONCE = 3
# Nearly all the time goes on starting servers, so the checks stop at the shrinker's first guess.
QUICK = ["--seed", "1", "--shrink-time", "0s"]
CASES = 3
FUZZ = ["fuzz", *QUICK, "--cases", "300"]
GATE = {"must", "robustness", "contract"}


@dataclass(frozen=True)
class Job:
    servers: list[str]
    """The names of the servers that it starts."""
    run: Callable[[Path], object]
    """Takes the folder to write to, and raises Mismatch if the check fails."""


@dataclass(frozen=True)
class Expected:
    """An entry of expected.toml."""

    server: str
    transport: str
    gate: list[str]
    may: list[str] = field(default_factory=list)
    race: str = ""
    also: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)

    def fuzz(self, lockstep: Lockstep, out: Path) -> list[Finding]:
        target = lockstep.target(self.server, self.transport)
        lockstep.run(
            ["fuzz", *QUICK, "--cases", str(CASES), *target],
            out,
            exits=(1,) if self.gate else (0, 1),
        )
        found = [f for f in findings(out) if f.verdict != "unconfirmed"]
        rules = {f.rule for f in found}
        problems = [f"missed {rule}" for rule in {*self.gate, *self.also} - rules]
        inherited = {f.rule for f in found if f.origin == "sdk"}
        problems += [
            f"{rule} is not called inherited"
            for rule in rules & {*self.gate, *self.also} - inherited
        ]
        for f in found:
            accused = f.level in GATE and f.rule not in self.gate + self.may
            accused = accused and not self.is_the_race(lockstep, f, target)
            legal = f.level in ("inferred", "reference", "advice")
            verdict = "underspecified" if legal else "server-bug"
            if accused or f.rule in self.never or f.verdict != verdict:
                problems.append(
                    f"unexpected {f.verdict} {f.rule}: {f.summary}{f.grounds()}"
                )
        if problems:
            raise Mismatch("\n".join(problems))
        return found

    def is_the_race(self, lockstep: Lockstep, f: Finding, target: list[str]) -> bool:
        if not self.race:
            return False
        shrunk = f.repro.with_suffix(".shrunk")
        words = ["shrink", str(f.repro), "-o", str(shrunk), "--shrink-time", "5m"]
        lockstep.run(words + target, f.repro.with_suffix(""), exits=(0, 1))
        # A race may not show again, which leaves the whole repro.
        repro = shrunk if shrunk.exists() else f.repro
        return bool(re.search(self.race, repro.read_text()))


@dataclass(frozen=True)
class Bug:
    name: str
    affected: str
    origin: str
    rules: list[str]
    clean: str = ""
    verdict: str = "server-bug"
    sends: str = ""
    transport: str = "stdio"
    flags: list[str] = field(default_factory=list)
    hangs_often: bool = False

    @property
    def servers(self) -> list[str]:
        return [self.affected, self.clean] if self.clean else [self.affected]

    def among(self, out: Path) -> Finding | None:
        for f in findings(out):
            if f.rule in self.rules and f.verdict == self.verdict:
                _header, steps = f.repro.read_text().split("\n", 1)
                if re.search(self.sends, steps):
                    return f
        return None

    def find(self, lockstep: Lockstep, out: Path) -> Finding:
        """Finds the bug unaided, and sees its repro pass on the clean release."""
        target = lockstep.target(self.affected, self.transport)
        # `check` runs the tour of `fuzz` in fewer starts, but confirms nothing until its end.
        for search in [FUZZ] if self.hangs_often else [["check"], FUZZ]:
            words = [*search, *self.flags, *target]
            lockstep.run(words, out, (0, 1), enough=lambda: bool(self.among(out)))
            if found := self.among(out):
                break
        else:
            others = "".join(f"\n  {f.rule}: {f.summary}" for f in findings(out))
            raise Mismatch(f"not found; the findings were:{others}")
        if (found.origin == "sdk") != (self.origin == "sdk"):
            raise Mismatch(f"the origin is {found.origin}, not {self.origin}")
        if self.clean:
            clean = lockstep.target(self.clean, self.transport)
            lockstep.run(
                ["replay", str(found.repro), *self.flags, *clean], out / "clean"
            )
        return found


EXPECTED = [
    Expected(server, transport, **fields)
    for server, transports in tomllib.loads(
        (HERE / "expected.toml").read_text()
    ).items()
    for transport, fields in transports.items()
]
BUGS = [
    Bug(name, **fields)
    for name, fields in tomllib.loads((HERE / "bugs.toml").read_text()).items()
]


def jobs(lockstep: Lockstep) -> dict[str, Job]:
    every = {}
    for e in EXPECTED:
        every[f"fuzz-{e.server}-{e.transport}"] = Job(
            [e.server], partial(e.fuzz, lockstep)
        )
    for server in origins.PLANTED:
        every[f"origin-{server}"] = Job(
            [server], partial(origins.check, lockstep, server)
        )
    for bug in BUGS:
        every[f"bug-{bug.name}"] = Job(bug.servers, partial(bug.find, lockstep))
    return every


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def run_one(name: str, job: Job) -> bool:
    began, problem = time.monotonic(), ""
    out = emptied(HOME / "out" / name)
    try:
        job.run(out)
    except Mismatch as mismatch:
        problem = f", see {out}\n{mismatch}"
    seconds = time.monotonic() - began
    print(
        f"{'FAIL' if problem else 'ok  '} {name} ({seconds:.0f} s){problem}", flush=True
    )
    return not problem


def run_all(chosen: dict[str, Job]) -> bool:
    with ThreadPoolExecutor(JOBS_AT_ONCE) as pool:
        return all(list(pool.map(run_one, chosen, chosen.values())))
