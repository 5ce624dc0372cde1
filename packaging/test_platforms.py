"""The tags of the platforms whose binaries cannot be built here, from the heads of such files."""

import platforms
import pytest

ELF_X64 = b"\x7fELF".ljust(18, b"\0") + b"\x3e\0"
ELF_ARM = b"\x7fELF".ljust(18, b"\0") + b"\xb7\0"
PE = b"MZ".ljust(0x3C, b"\0") + b"\x40\0\0\0PE\0\0"
GLIBC = b"/lib64/ld-linux-x86-64.so.2\0GLIBC_2.9\0GLIBC_2.34\0GLIBC_2.3.4\0"
STATIC = "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_2_aarch64"


@pytest.mark.parametrize(
    ("head", "platform", "tags", "libc"),
    [
        (ELF_X64 + GLIBC, "linux-x64", "manylinux_2_34_x86_64", "glibc"),
        (
            ELF_X64 + b"/lib/ld-musl-x86_64.so.1",
            "linux-x64",
            "musllinux_1_2_x86_64",
            "musl",
        ),
        (ELF_ARM, "linux-arm64", STATIC, None),
        (b"\xcf\xfa\xed\xfe\x07\0\0\x01", "darwin-x64", "macosx_10_12_x86_64", None),
        (b"\xcf\xfa\xed\xfe\x0c\0\0\x01", "darwin-arm64", "macosx_11_0_arm64", None),
        (PE + b"\x64\x86", "win32-x64", "win_amd64", None),
    ],
)
def test_a_binary_names_its_platform(
    head: bytes, platform: str, tags: str, libc: str
) -> None:
    binary = platforms.identify(head)
    assert (binary.platform, ".".join(binary.wheel_tags), binary.libc) == (
        platform,
        tags,
        libc,
    )
    assert binary.platform in platforms.RELEASED


@pytest.mark.parametrize("head", [b"", b"#!/bin/sh\n", PE + b"\x4c\x01"])
def test_any_other_file_is_refused(head: bytes) -> None:
    with pytest.raises(ValueError, match="not a program for"):
        platforms.identify(head)
