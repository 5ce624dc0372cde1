"""What `diff` has to find between real servers, and that it finds nothing in a server itself."""

from functools import partial
from pathlib import Path

from checks import EXPECTED, QUICK, Job
from lockstep import Finding, Lockstep, Mismatch, findings

# Nearly all the time goes on starting servers, and each revision takes several starts.
DIFF = ["diff", *QUICK, "--revision", "2025-11-25", "--cases", "0"]


def against(target: list[str]) -> list[str]:
    """The flags that name the same server as the one to compare with."""
    renamed = {f"--{name}": f"--against-{name}" for name in ("stdio", "http", "spawn")}
    pairs = zip(target[::2], target[1::2], strict=True)
    return [
        w for flag, value in pairs if flag in renamed for w in (renamed[flag], value)
    ]


def listed(found: list[Finding]) -> str:
    return "".join(f"\n  {f.rule}: {f.summary}{f.grounds()}" for f in found)


def search(
    lockstep: Lockstep, words: list[str], out: Path, rule: str, tool: str
) -> str:
    """Runs `diff` until it finds that the tool breaks the rule, and returns the repro."""

    def repros() -> list[str]:
        confirmed = (f for f in findings(out) if f.verdict == "server-bug")
        return [str(f.repro) for f in confirmed if f.rule == rule and tool in f.summary]

    lockstep.run([*DIFF, *words], out, (1,), enough=lambda: bool(repros()))
    if not repros():
        raise Mismatch(f"no {rule} in {tool}; it found:{listed(findings(out))}")
    return repros()[0]


def itself(lockstep: Lockstep, server: str, transport: str, out: Path) -> None:
    target = lockstep.target(server, transport)
    lockstep.run([*DIFF, *target, *against(target)], out)
    if found := findings(out):
        raise Mismatch(f"it differs from itself:{listed(found)}")


def proxy_drops_progress(lockstep: Lockstep, out: Path) -> None:
    """sparfenyuk/mcp-proxy#189: each release of the proxy, against the server behind it."""
    behind = against(lockstep.target("mcp-proxy", "stdio"))
    # On /mcp the proxy answers with plain JSON, which leaves no room for progress in any release.
    affected, clean = (
        [word.replace("}/mcp", "}/sse") for word in lockstep.target(release, "http")]
        for release in ("mcp-proxy-0.11.0", "mcp-proxy")
    )
    repro = search(lockstep, [*affected, *behind], out, "diff.progress", "count")
    lockstep.run(["replay", repro, *clean, *behind], out / "clean")


def move_overwrites(lockstep: Lockstep, out: Path) -> None:
    """servers#4628: the release that overwrites a file, against the one that refuses to."""
    clean = lockstep.target("filesystem-2026.8.31", "stdio")
    affected = lockstep.target("filesystem", "stdio")
    words = ["--allow-tool", "*", *affected, *against(clean)]
    repro = search(lockstep, words, out, "diff.outcome", "move_file")
    lockstep.run(["replay", repro, *clean, *against(clean)], out / "clean")


def jobs(lockstep: Lockstep) -> dict[str, Job]:
    every = {
        "diff-proxy-drops-progress": Job(
            ["mcp-proxy-0.11.0", "mcp-proxy"], partial(proxy_drops_progress, lockstep)
        ),
        "diff-move-overwrites": Job(
            ["filesystem", "filesystem-2026.8.31"], partial(move_overwrites, lockstep)
        ),
    }
    for e in EXPECTED:
        every[f"diff-itself-{e.server}-{e.transport}"] = Job(
            [e.server], partial(itself, lockstep, e.server, e.transport)
        )
    return every
