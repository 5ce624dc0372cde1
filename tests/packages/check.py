#!/usr/bin/env python3
"""Installs the packages in DIR with pip, uvx, npm and npx, and uses each as an author would.

It works in a temporary folder, with no cargo on PATH and no registry. Needs uv and Node.js.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from pathlib import Path

NAME = "mcp-lockstep"
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
# Only there to end a run that never would.
PATIENCE_SECONDS = 300
CLIENT = {"name": "c", "version": "1"}
PARAMS = {"protocolVersion": "1999-01-01", "capabilities": {}, "clientInfo": CLIENT}
SCRIPT = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": PARAMS}
FAULT = "lifecycle.version-negotiation"
SILENT_SERVER = """\
import os, pathlib, sys, time
sys.stdin.readline()
pathlib.Path("servers", str(os.getpid())).touch()
time.sleep(600)
"""
ECHOING_SERVER = """\
import json, pathlib, sys
pathlib.Path("seen.json").write_text(json.dumps([sys.prefix, *sys.argv[1:]]))
"""


class Author:
    """A project folder, and an environment whose `python` is the project's own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.command: list[str] = []
        venv.create(folder / "own-python")
        inherited = [
            it for it in os.get_exec_path() if not shutil.which("cargo", path=it)
        ]
        self.path = [str(folder / "own-python" / SCRIPTS), *inherited]
        (folder / "package.json").write_text("{}")
        (folder / "script.jsonl").write_text(json.dumps(SCRIPT))
        (folder / "silent.py").write_text(SILENT_SERVER)
        (folder / "echoing.py").write_text(ECHOING_SERVER)

    def start(self, *words: str | Path) -> subprocess.Popen[str]:
        path = os.pathsep.join(self.path)
        program = shutil.which(words[0], path=path)
        expect(
            program is not None, f"{words[0]} is not on PATH, outside cargo's folder"
        )
        env = os.environ | {
            "PATH": path,
            "PIP_NO_INDEX": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_OFFLINE": "1",
            "UV_PYTHON": sys.executable,
            "UV_CACHE_DIR": str(self.folder / "uv-cache"),
            "NPM_CONFIG_OFFLINE": "true",
            "NPM_CONFIG_IGNORE_SCRIPTS": "true",
            "NPM_CONFIG_UPDATE_NOTIFIER": "false",
            "NPM_CONFIG_CACHE": str(self.folder / "npm-cache"),
        }
        return subprocess.Popen(
            [str(program), *words[1:]],
            cwd=self.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

    def run(self, code: int, *words: str | Path) -> str:
        return finish(self.start(*words), code)

    def lockstep(self, code: int, *words: str) -> str:
        return self.run(code, *self.command, *words)

    def report(self) -> dict[str, object]:
        text = (self.folder / "lockstep-out/report.json").read_text(encoding="utf-8")
        return dict(json.loads(text))


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        sys.exit(f"error: {otherwise}")


def finish(process: subprocess.Popen[str], *codes: int) -> str:
    output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    found = process.returncode
    expect(found in codes, f"{process.args!r} exited {found}, not {codes}:\n{output}")
    return output


def one(folder: Path, pattern: str) -> str:
    found = list(folder.glob(pattern))
    expect(len(found) == 1, f"{folder} has {len(found)} files like {pattern}, not one")
    return str(found[0])


def tarballs(packages: Path) -> list[str]:
    return [one(packages, f"{NAME}-[0-9]*.tgz"), one(packages, f"{NAME}-[a-z]*.tgz")]


def with_pip(author: Author, packages: Path) -> list[str]:
    venv.create(author.folder / "tools", with_pip=True)
    author.path.insert(1, str(author.folder / "tools" / SCRIPTS))
    author.run(0, "pip", "install", "--find-links", packages, NAME)
    return [NAME]


def with_uvx(_author: Author, packages: Path) -> list[str]:
    return ["uvx", "--from", one(packages, "*.whl"), NAME]


def with_npm(author: Author, packages: Path) -> list[str]:
    launcher, binary = tarballs(packages)
    author.path.insert(1, str(author.folder / "node_modules/.bin"))
    author.run(0, "npm", "install", "--save-dev", launcher)
    expect(
        "is not installed" in author.run(3, NAME, "demo"),
        "a missing binary is not explained",
    )
    author.run(0, "npm", "install", "--save-dev", launcher, binary)
    faulty = ["--", NAME, "specimen", "--fault", FAULT]
    printed = author.run(1, "npx", NAME, "replay", "script.jsonl", *faulty)
    expect(f"npx {NAME} replay" in printed, "the replay command does not use npx")
    return [NAME]


def with_npx(_author: Author, packages: Path) -> list[str]:
    return ["npx", "--yes", *(f"--package={it}" for it in tarballs(packages)), NAME]


def check_exit_codes(author: Author) -> None:
    author.lockstep(0, "demo")
    expect(bool(author.report()["findings"]), "the demo reported no finding")
    # The server is the installed command too. With npm on Windows, that is a .cmd file.
    replay = ["replay", "script.jsonl", "--", NAME, "specimen"]
    author.lockstep(0, *replay)
    expect(
        FAULT in author.lockstep(1, *replay, "--fault", FAULT),
        "the fault was not named",
    )
    author.lockstep(2, "check", "--no-such-flag")


def check_what_the_server_gets(author: Author) -> None:
    words = ["a b", r"C:\new", "--help"]
    author.lockstep(3, "check", "--jobs=1", "--", "python", "echoing.py", *words)
    python, *seen = json.loads((author.folder / "seen.json").read_text())
    expect(seen == words, f"the server got {seen}")
    expect(
        Path(python).name == "own-python", f"the server ran on the Python in {python}"
    )


def check_stopping(author: Author, stop: Callable[[int], None], *codes: int) -> None:
    servers = author.folder / "servers"
    servers.mkdir()
    shutil.rmtree(author.folder / "lockstep-out", ignore_errors=True)
    patient = ["--timeout=10m", "--startup-timeout=10m"]
    process = author.start(
        *author.command, "check", *patient, "--", "python", "silent.py"
    )
    end = time.monotonic() + PATIENCE_SECONDS
    while (
        not any(servers.iterdir()) and process.poll() is None and time.monotonic() < end
    ):
        time.sleep(0.05)
    expect(any(servers.iterdir()), "no server was started")
    stop(process.pid)
    finish(process, *codes)
    expect(author.report()["passed"] is False, "a run that was stopped passed")
    for server in servers.iterdir():
        expect(not is_running(int(server.name)), "a server outlived the run")
    shutil.rmtree(servers)


def is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", metavar="DIR", type=Path)
    packages = parser.parse_args().packages.resolve()
    for install in [with_pip, with_uvx, with_npm, with_npx]:
        with tempfile.TemporaryDirectory(prefix="an author ") as folder:
            author = Author(Path(folder))
            author.command = install(author, packages)
            check_exit_codes(author)
            check_what_the_server_gets(author)
            # Windows cannot send Ctrl-C to one group of processes.
            if os.name == "posix":
                # A terminal sends Ctrl-C to the whole group. A supervisor signals only its child.
                # npx runs us in a shell, which may die of either signal without passing it on.
                codes = [3, -signal.SIGINT] if install is with_npx else [3]
                check_stopping(
                    author, lambda group: os.killpg(group, signal.SIGINT), *codes
                )
                if install is not with_npx:
                    check_stopping(
                        author, lambda child: os.kill(child, signal.SIGTERM), 3
                    )
        print(f"ok {install.__name__.replace('_', ' ')}", flush=True)


if __name__ == "__main__":
    main()
