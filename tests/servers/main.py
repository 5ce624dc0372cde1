"""Installs real MCP servers, and checks mcp-lockstep against them.

They are installed in $LOCKSTEP_SERVERS, or else in tests/servers/installed, and run in a network
namespace that has only loopback, with a cleared environment.
"""

import argparse
import sys
from pathlib import Path

import checks
import differences
import isolation
import recording
import tools
from lockstep import Lockstep
from releases import RELEASES


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    install = jobs.add_parser("install", help="install these releases, or all")
    install.add_argument("only", nargs="*", metavar="RELEASE")
    for job, text in [
        ("check", "fuzz and compare each server, and find each known bug"),
        ("record", "write spec/sdk, corpus/repros and corpus/bugs afresh"),
    ]:
        sub = jobs.add_parser(job, help=text)
        sub.add_argument("binary", type=Path, help="mcp-lockstep")
        sub.add_argument("rmcp", type=Path, help="the rmcp-server example")
        sub.add_argument("only", nargs="*", metavar="NAME", help="parts of job names")
    return parser.parse_args()


def install(names: list[str]) -> None:
    if unknown := set(names) - set(RELEASES):
        sys.exit(f"releases.toml does not list {', '.join(sorted(unknown))}")
    for name in names:
        RELEASES[name].install()


def choose(jobs: dict[str, checks.Job], parts: list[str]) -> dict[str, checks.Job]:
    """The jobs with one of `parts` in their name, or all if there are no parts."""
    for part in parts:
        if not any(part in name for name in jobs):
            sys.exit(
                f"no job has {part!r} in its name; the jobs are: {', '.join(jobs)}"
            )
    return {
        name: job
        for name, job in jobs.items()
        if not parts or any(part in name for part in parts)
    }


def main() -> int:
    args = arguments()
    if args.job == "install":
        install(args.only or list(RELEASES))
        return 0
    lockstep = Lockstep(
        args.binary.resolve(strict=True), args.rmcp.resolve(strict=True)
    )
    if args.job == "check":
        jobs = checks.jobs(lockstep) | differences.jobs(lockstep) | tools.jobs(lockstep)
    else:
        jobs = recording.jobs(lockstep)
    chosen = choose(jobs, args.only)
    if not isolation.is_inside():
        servers = {server for job in chosen.values() for server in job.servers}
        install([name for name in RELEASES if name in servers])
        isolation.enter()
    isolation.raise_loopback()
    return 0 if checks.run_all(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
