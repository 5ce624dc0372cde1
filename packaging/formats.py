"""Writes the wheel, the npm packages and the plain archive. The same input gives the same bytes."""

import base64
import gzip
import hashlib
import io
import json
import re
import stat
import tarfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from platforms import RELEASED, Binary

NAME = "mcp-lockstep"
ROOT = Path(__file__).resolve().parent.parent
LICENCES = ["LICENSE-APACHE", "LICENSE-MIT"]
LAUNCHER = "launcher.js"
# A date in 2000. Some tools refuse to copy files that are older than 1980.
MODIFIED = 946_684_800

Files = dict[str, bytes]


@dataclass(frozen=True)
class Project:
    version: str
    licence: str
    description: str
    keywords: list[str]

    @staticmethod
    def read() -> "Project":
        manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
        shared, package = manifest["workspace"]["package"], manifest["package"]
        version = shared["version"]
        if not re.fullmatch(r"\d+\.\d+\.\d+", version):
            raise ValueError(
                f"pip and npm would read the version {version} differently; use X.Y.Z"
            )
        return Project(
            version, shared["license"], package["description"], package["keywords"]
        )


def wheel(folder: Path, project: Project, binary: Binary) -> Path:
    """pip puts the binary itself on PATH, so no Python runs when it does."""
    stem = f"{NAME.replace('-', '_')}-{project.version}"
    info, program = f"{stem}.dist-info", f"{stem}.data/scripts/{binary.file_name}"
    metadata = lines(
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {project.version}",
        f"Summary: {project.description}",
        f"Keywords: {','.join(project.keywords)}",
        f"License-Expression: {project.licence}",
        *(f"License-File: {name}" for name in LICENCES),
        "Description-Content-Type: text/markdown",
        "",
    )
    tags = (f"Tag: py3-none-{tag}" for tag in binary.wheel_tags)
    files = {
        program: binary.content,
        **{f"{info}/licenses/{name}": text for name, text in read(LICENCES).items()},
        f"{info}/METADATA": metadata + (ROOT / "README.md").read_bytes(),
        f"{info}/WHEEL": lines(
            "Wheel-Version: 1.0", f"Generator: {NAME}", "Root-Is-Purelib: false", *tags
        ),
    }
    records = [record(name, content) for name, content in files.items()]
    files[f"{info}/RECORD"] = lines(*records, f"{info}/RECORD,,")
    path = folder / f"{stem}-py3-none-{'.'.join(binary.wheel_tags)}.whl"
    with zipfile.ZipFile(path, "w") as zipped:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            # Marks the entry as made on Unix, so that its mode counts.
            entry.create_system = 3
            entry.external_attr = (stat.S_IFREG | mode(name == program)) << 16
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
    return f"{name},sha256={digest.decode()},{len(content)}"


def npm_binary(folder: Path, project: Project, binary: Binary) -> Path:
    fields = {
        "description": f"The {binary.platform} binary of {NAME}",
        "os": [binary.os],
        "cpu": [binary.cpu],
        **({"libc": [binary.libc]} if binary.libc else {}),
        # Yarn would otherwise keep it in a zip file, where it cannot run.
        "preferUnplugged": True,
    }
    files = {binary.file_name: binary.content}
    return npm(
        folder, project, f"{NAME}-{binary.platform}", fields, files, binary.file_name
    )


def npm_launcher(folder: Path, project: Project) -> Path:
    """Of its optional dependencies, npm installs the one that fits the system."""
    fields: dict[str, object] = {
        "description": project.description,
        "keywords": project.keywords,
        "bin": {NAME: LAUNCHER},
        "engines": {"node": ">=18"},
        "optionalDependencies": {f"{NAME}-{it}": project.version for it in RELEASED},
    }
    files = {
        LAUNCHER: (ROOT / "packaging" / LAUNCHER).read_bytes(),
        **read(["README.md"]),
    }
    return npm(folder, project, NAME, fields, files, LAUNCHER)


def npm(
    folder: Path,
    project: Project,
    name: str,
    fields: dict[str, object],
    files: Files,
    program: str,
) -> Path:
    manifest = {
        "name": name,
        "version": project.version,
        "license": project.licence,
        **fields,
    }
    files = {"package.json": lines(json.dumps(manifest, indent=2)), **files}
    return tarball(folder / f"{name}-{project.version}.tgz", "package", files, program)


def archive(folder: Path, binary: Binary) -> Path:
    """Also writes its checksum, as sha256sum would."""
    stem = f"{NAME}-{binary.platform}"
    files = {binary.file_name: binary.content, **read(["README.md"])}
    path = tarball(folder / f"{stem}.tar.gz", stem, files, binary.file_name)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    Path(f"{path}.sha256").write_bytes(lines(f"{digest}  {path.name}"))
    return path


def tarball(path: Path, top: str, files: Files, program: str) -> Path:
    with (
        gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as tar,
    ):
        for name, content in (files | read(LICENCES)).items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            entry.size, entry.mode, entry.mtime = (
                len(content),
                mode(name == program),
                MODIFIED,
            )
            tar.addfile(entry, io.BytesIO(content))
    return path


def mode(is_program: bool) -> int:
    return 0o755 if is_program else 0o644


def read(names: list[str]) -> Files:
    return {name: (ROOT / name).read_bytes() for name in names}


def lines(*texts: str) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()
