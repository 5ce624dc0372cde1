"""What mcp-lockstep has to find on the real servers, and what it must not."""

import tempfile
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lockstep import Finding, Lockstep, Mismatch, findings
from releases import HERE

Job = Callable[[Path], object]

# Nearly all the time goes on starting servers, so the checks stop at the shrinker's first guess.
QUICK = ["--seed", "1", "--shrink-time", "0s"]
CASES = 10
MOST_CASES_FOR_A_BUG = 300
GATE = {"must", "robustness"}


@dataclass(frozen=True)
class Expected:
    """An entry of expected.toml."""

    server: str
    transport: str
    gate: list[str]
    may: list[str] = field(default_factory=list)
    also: list[str] = field(default_factory=list)
    never: list[str] = field(default_factory=list)

    def fuzz(self, lockstep: Lockstep, out: Path, flags: list[str]) -> list[Finding]:
        target = lockstep.target(self.server, self.transport)
        lockstep.run(
            ["fuzz", *flags, *target], out, exits=(1,) if self.gate else (0, 1)
        )
        found = [f for f in findings(out) if f.verdict != "unconfirmed"]
        rules = {f.rule for f in found}
        problems = [f"missed {rule}" for rule in {*self.gate, *self.also} - rules]
        for f in found:
            accused = f.level in GATE and f.rule not in self.gate + self.may
            legal = f.level in ("reference", "advice")
            verdict = "underspecified" if legal else "server-bug"
            if accused or f.rule in self.never or f.verdict != verdict:
                problems.append(f"unexpected {f.verdict} {f.rule}: {f.summary}")
        if problems:
            raise Mismatch("\n".join(problems))
        return found


@dataclass(frozen=True)
class Bug:
    name: str
    affected: str
    clean: str
    rules: list[str]
    sends: str = ""
    transport: str = "stdio"
    flags: list[str] = field(default_factory=list)

    def among(self, out: Path) -> Finding | None:
        for f in findings(out):
            confirmed = f.verdict in ("server-bug", "underspecified")
            if confirmed and f.rule in self.rules and self.sends in f.repro.read_text():
                return f
        return None

    def find(self, lockstep: Lockstep, out: Path, flags: list[str]) -> Finding:
        """Finds the bug unaided, and sees its repro pass on the clean release."""
        words = ["fuzz", "--cases", str(MOST_CASES_FOR_A_BUG), *flags, *self.flags]
        words += lockstep.target(self.affected, self.transport)
        lockstep.run(words, out, exits=(0, 1), enough=lambda: bool(self.among(out)))
        if not (found := self.among(out)):
            others = "".join(f"\n  {f.rule}: {f.summary}" for f in findings(out))
            raise Mismatch(f"not found; the findings were:{others}")
        clean = lockstep.target(self.clean, self.transport)
        lockstep.run(["replay", str(found.repro), *clean], out / "clean")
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
    flags = [*QUICK, "--cases", str(CASES)]
    servers: dict[str, Job] = {
        f"{e.server}-{e.transport}": partial(e.fuzz, lockstep, flags=flags)
        for e in EXPECTED
    }
    return servers | {b.name: partial(b.find, lockstep, flags=QUICK) for b in BUGS}


def run_one(name: str, job: Job) -> bool:
    began, problem = time.monotonic(), ""
    with tempfile.TemporaryDirectory() as out:
        try:
            job(Path(out))
        except Mismatch as mismatch:
            problem = f"\n{mismatch}"
    seconds = time.monotonic() - began
    print(
        f"{'FAIL' if problem else 'ok  '} {name} ({seconds:.0f} s){problem}", flush=True
    )
    return not problem


def run_all(chosen: dict[str, Job]) -> bool:
    # While one job waits on a deadline, the other has the cores.
    with ThreadPoolExecutor(2) as pool:
        return all(list(pool.map(run_one, chosen, chosen.values())))
