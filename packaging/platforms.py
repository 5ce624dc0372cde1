"""Reads from a binary which systems it runs on, so that no package claims more than that."""

import re
from dataclasses import dataclass

# The platforms of a release, as Node.js names them.
RELEASED = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"]

ELF_MACHINES = {62: ("x64", "x86_64"), 183: ("arm64", "aarch64")}
# Each with the oldest macOS that Rust builds for.
MACH_O_PROCESSORS = {
    0x01000007: ("x64", "10_12_x86_64"),
    0x0100000C: ("arm64", "11_0_arm64"),
}
PE_X64 = 0x8664
OLDEST_GLIBC = 17


@dataclass(frozen=True)
class Binary:
    content: bytes
    os: str
    cpu: str
    wheel_tags: list[str]
    # The C library that it needs on Linux, unless it is static.
    libc: str | None = None

    @property
    def platform(self) -> str:
        return f"{self.os}-{self.cpu}"

    @property
    def file_name(self) -> str:
        return "mcp-lockstep.exe" if self.os == "win32" else "mcp-lockstep"


def identify(content: bytes) -> Binary:
    def number(offset: int, size: int) -> int:
        return int.from_bytes(content[offset : offset + size], "little")

    if content.startswith(b"\x7fELF") and number(18, 2) in ELF_MACHINES:
        return for_linux(content, *ELF_MACHINES[number(18, 2)])
    if content.startswith(b"\xcf\xfa\xed\xfe") and number(4, 4) in MACH_O_PROCESSORS:
        cpu, tag = MACH_O_PROCESSORS[number(4, 4)]
        return Binary(content, "darwin", cpu, [f"macosx_{tag}"])
    if content.startswith(b"MZ") and number(number(0x3C, 4) + 4, 2) == PE_X64:
        return Binary(content, "win32", "x64", ["win_amd64"])
    raise ValueError(f"the binary is not a program for any of {', '.join(RELEASED)}")


def for_linux(content: bytes, cpu: str, machine: str) -> Binary:
    # A program that is not static names its loader in its first page.
    first_page = content[:4096]
    if b"/ld-linux" in first_page:
        needed = map(int, re.findall(rb"\0GLIBC_2\.(\d+)", content))
        tag = f"manylinux_2_{max([OLDEST_GLIBC, *needed])}_{machine}"
        return Binary(content, "linux", cpu, [tag], "glibc")
    musl = f"musllinux_1_2_{machine}"
    if b"/ld-musl" in first_page:
        return Binary(content, "linux", cpu, [musl], "musl")
    # pip before 20.3 knows glibc 2.17 only as manylinux2014.
    glibc = [f"manylinux_2_{OLDEST_GLIBC}_{machine}", f"manylinux2014_{machine}"]
    return Binary(content, "linux", cpu, sorted([*glibc, musl]))
