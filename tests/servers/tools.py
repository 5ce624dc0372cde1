"""What `fuzz` has to do with real servers' own tools: reach them, and find reported bugs in them."""

import json
import re
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from checks import QUICK, Job
from lockstep import Finding, Lockstep, Mismatch, findings

# Nearly all the time goes on starting servers, and each revision takes several starts.
FUZZ = ["fuzz", *QUICK, "--revision", "2025-11-25", "--accept-inherited"]
MOST_CASES = ["--cases", "200"]

# How many tools of each server have to succeed, with no --value.
REACH = {"time": 2, "taskmanager": 9, "sqlite": 6, "git": 12, "excel": 23}


@dataclass(frozen=True)
class ToolBug:
    affected: str
    rule: str
    sends: str
    """A pattern that its repro holds."""
    clean: str = ""

    def among(self, out: Path) -> Finding | None:
        found = (f for f in findings(out) if f.verdict != "unconfirmed")
        same_rule = (f for f in found if f.rule == self.rule)
        return next(
            (f for f in same_rule if re.search(self.sends, f.repro.read_text())), None
        )


# Named for their reports on GitHub.
BUGS = {
    "servers-1819": ToolBug("memory", "tools.concurrent-writes", "create_entities"),
    "servers-4157": ToolBug(
        "filesystem-2026.1.14", "tools.text-changed", r"edit_file.*\$", "filesystem"
    ),
    "servers-4813": ToolBug("thinking", "tools.exception-leaked", "branchId"),
}


def find(lockstep: Lockstep, bug: ToolBug, out: Path) -> None:
    words = [*FUZZ, *MOST_CASES, "--allow-tool", "*"]
    target = lockstep.target(bug.affected, "stdio")
    lockstep.run(words + target, out, (0, 1), enough=lambda: bool(bug.among(out)))
    if not (found := bug.among(out)):
        others = "".join(f"\n  {f.rule}: {f.summary}" for f in findings(out))
        raise Mismatch(f"not found; the findings were:{others}")
    if bug.clean:
        clean = lockstep.target(bug.clean, "stdio")
        lockstep.run(["replay", str(found.repro), *clean], out / "clean")


def array_without_items(lockstep: Lockstep, out: Path) -> None:
    """n8n-workflow-builder#25. Its tools reach for the network, so none may be called."""
    words = ["check", "--revision", "2025-11-25", "--deny-tool", "*", *QUICK[2:]]
    lockstep.run(words + lockstep.target("n8n", "stdio"), out, (0, 1))
    if all(f.rule != "tools.array-items" for f in findings(out)):
        raise Mismatch("tools.array-items was not found")


def repository(folder: Path) -> Path:
    """A git repository with one commit, and a file that could go into the next."""
    folder.mkdir()
    (folder / "a.txt").write_text("one\n")
    (folder / "b.txt").write_text("two\n")
    for words in [
        "init --quiet",
        "config user.name Author",
        "config user.email author@example.invalid",
        "add a.txt",
        "commit --quiet --message First",
    ]:
        subprocess.run(["git", *words.split()], cwd=folder, check=True)
    return folder


def reach(lockstep: Lockstep, server: str, out: Path) -> None:
    target = lockstep.target(server, "stdio")
    if server == "git":
        target[target.index("--fixture") + 1] = str(repository(out / "fixture"))

    def succeeded() -> int:
        rows = json.loads((out / "report.json").read_text())["tools"]
        return sum(row["succeeded"] > 0 for row in rows)

    cases = "5" if server == "excel" else "3"
    lockstep.run([*FUZZ, "--cases", cases, *target], out, (0, 1))
    if succeeded() < REACH[server]:
        raise Mismatch(f"{succeeded()} tools succeeded, and not {REACH[server]}")


def jobs(lockstep: Lockstep) -> dict[str, Job]:
    every = {"tools-n8n-25": Job(["n8n"], partial(array_without_items, lockstep))}
    for name, bug in BUGS.items():
        servers = [server for server in (bug.affected, bug.clean) if server]
        every[f"tools-{name}"] = Job(servers, partial(find, lockstep, bug))
    for server in REACH:
        every[f"tools-reach-{server}"] = Job([server], partial(reach, lockstep, server))
    return every
