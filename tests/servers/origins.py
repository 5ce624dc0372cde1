"""From `init` on a bare SDK to a gate that fails on the author's own bugs, and only on those."""

import dataclasses
from pathlib import Path

from lockstep import Lockstep, Mismatch, findings
from releases import RELEASES

# The program with the planted bugs, for each release.
PLANTED = {"ts1": "planted.mjs", "py1": "planted.py"}
TOOLS = {"tool prints", "tool hangs", "tool exits"}
QUICK = ["--shrink-time", "0s", "--hang-timeout", "8s"]
MOST_LINES = 40


def check(lockstep: Lockstep, server: str, out: Path) -> None:
    bare = out / "bare"
    lockstep.run(["init", *QUICK, *lockstep.target(server, "stdio")], bare, folder=out)
    printed = (bare / "log").read_text()
    if len(printed.splitlines()) > MOST_LINES or "check` passes" not in printed:
        raise Mismatch(f"init has to end in a green gate, briefly:\n{printed}")

    planted = dataclasses.replace(RELEASES[server], program=PLANTED[server])
    words = ["check", "--accept-inherited", "--stdio", planted.command()]
    lockstep.run(words, out / "planted", exits=(1,), folder=out)
    found = findings(out / "planted")
    own = [f for f in found if TOOLS & set(f.concerns)]
    caught = {tool for f in own if f.fails_gate for tool in f.concerns}
    problems = [f"{tool} does not fail the gate" for tool in TOOLS - caught]
    problems += [f"called inherited: {f.summary}" for f in own if f.origin == "sdk"]
    if not any(f.origin == "sdk" for f in found):
        problems.append("the SDK was not recognised")
    if problems:
        raise Mismatch("\n".join(problems))
