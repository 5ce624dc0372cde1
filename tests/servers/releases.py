"""Installs the releases in releases.toml, and says how to start each."""

import compileall
import json
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
HOME = Path(os.environ.get("LOCKSTEP_SERVERS", HERE / "installed")).resolve()
TABLE = tomllib.loads((HERE / "releases.toml").read_text())
UV = "uv==0.13.15"
# For the servers that work on files, whose tools the checks allow.
ONLY_FIXTURE_WRITABLE = "bwrap --ro-bind / / --dev /dev --bind {fixture} {fixture}"


@dataclass(frozen=True)
class Release:
    name: str
    registry: str
    program: str
    packages: list[str]
    early: bool = False
    fixture: bool = False
    sandbox: bool = False
    """It runs with --sandbox, which allows all of its tools."""
    arguments: list[str] = field(default_factory=list)
    env: list[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return HOME / self.name

    def command(self) -> str:
        """Serves stdio, or HTTP when a port is appended."""
        if self.sandbox:
            return shlex.join([str(self.folder / self.program), *self.arguments])
        if self.registry == "pypi":
            words = [self.folder / "bin/python", HERE / "python" / self.program]
            return shlex.join(map(str, words))
        command = shlex.join(["node", str(self.folder / self.program)])
        return (
            f"{ONLY_FIXTURE_WRITABLE} {command} {{fixture}}"
            if self.fixture
            else command
        )

    def install(self) -> None:
        packages = self.packages + (TABLE["early_mcp_needs"] if self.early else [])
        wanted = json.dumps([TABLE["as_of"], packages])
        stamp = self.folder / "installed.json"
        if not stamp.exists() or stamp.read_text() != wanted:
            shutil.rmtree(self.folder, ignore_errors=True)
            install = install_pypi if self.registry == "pypi" else install_npm
            install(self.folder, packages)
            if self.sandbox and self.registry == "pypi":
                # The sandbox would throw away the bytecode that each start compiles.
                compileall.compile_dir(self.folder / "lib", quiet=2)
            stamp.write_text(wanted)
        if self.registry == "npm":
            # Node looks for packages beside the file that imports them.
            shutil.copytree(HERE / "node", self.folder, dirs_exist_ok=True)


RELEASES = {
    name: Release(name, registry, **fields)
    for registry in ("pypi", "npm")
    for name, fields in TABLE[registry].items()
}


def call(*words: str | Path) -> None:
    subprocess.run(words, check=True)


def uv() -> str:
    if found := shutil.which("uv"):
        return found
    own = HOME / "uv"
    if not (own / "bin/uv").exists():
        call(sys.executable, "-m", "pip", "install", "--quiet", "--target", own, UV)
    return str(own / "bin/uv")


def install_pypi(folder: Path, packages: list[str]) -> None:
    call(uv(), "venv", "--quiet", "--python", sys.executable, folder)
    options = ["--quiet", "--python", str(folder), "--exclude-newer", TABLE["as_of"]]
    call(uv(), "pip", "install", *options, *packages)


def install_npm(folder: Path, packages: list[str]) -> None:
    folder.mkdir(parents=True)
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"]
    options += ["--loglevel=error", f"--before={TABLE['as_of']}"]
    call("npm", "install", "--prefix", folder, *options, *packages)
