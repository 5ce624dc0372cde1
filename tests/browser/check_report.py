#!/usr/bin/env python3
"""Checks report.html in headless Chromium, after a run on a server that writes markup."""

import argparse
import base64
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

MARKUP = "</pre></li><img id=injected src=x onerror=alert(1)><script>alert(1)</script>"
HOSTILE = f"{MARKUP} \x1b[31m \u202e {'W' * 200}"
FAULTS = ["lifecycle.version-negotiation", "lifecycle.init-once"]

# What has to hold, as expressions that the page evaluates. `all` is querySelectorAll as an array.
CLAIMS = {
    "markup from the server is shown as text": (
        f"document.body.innerText.includes({json.dumps(MARKUP)})"
    ),
    "markup from the server makes no element": "all('#injected, img, script').length == 0",
    "no control or override reaches the page": "!/[\\x1b\\u202e]/.test(document.body.textContent)",
    "nothing else is loaded": "performance.getEntriesByType('resource').length == 0",
    "the page fits its width": "document.documentElement.scrollWidth <= innerWidth",
    "each finding marks its divergent step": (
        "all('.finding').length > 2 && all('.finding').every(f => f.querySelector('.divergent'))"
    ),
    "arrows go both ways": "all('.from-client .arrow').length && all('.from-server .arrow').length",
    "the lifecycle shows what was covered": (
        "all('.arc.covered').length && all('.lifecycle .input.covered').length"
    ),
    "each phase's inputs fit its row": (
        "all('.lifecycle li').every(row => row.scrollHeight <= row.clientHeight)"
    ),
    "the tools are listed": "all('#tools tbody tr').length > 1",
    "the rules are listed": "all('#rules tbody tr').length > 50",
    "links within the page lead somewhere": (
        "all('a[href^=\"#\"]').every(a => document.getElementById(a.hash.slice(1)))"
    ),
}


class Browser:
    """One tab, driven over Chromium's debugging pipe."""

    def __init__(self, commands: IO[bytes], replies: IO[bytes]) -> None:
        self.commands = commands
        self.messages = self.read(replies)
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        self.call("Page.enable")

    @staticmethod
    def read(replies: IO[bytes]) -> Iterator[dict[str, Any]]:
        pending = b""
        while chunk := os.read(replies.fileno(), 1 << 16):
            *whole, pending = (pending + chunk).split(b"\0")
            yield from map(json.loads, whole)
        raise SystemExit("Chromium exited early")

    def call(self, method: str, **params: object) -> Any:
        command = {"id": 1, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        self.commands.flush()
        reply = next(message for message in self.messages if "id" in message)
        if "error" in reply:
            raise SystemExit(f"{method}: {reply['error']}")
        return reply["result"]

    def evaluate(self, expression: str) -> Any:
        scoped = f"(all => {expression})(selector => [...document.querySelectorAll(selector)])"
        return self.call("Runtime.evaluate", expression=scoped)["result"].get("value")

    def open(self, page: Path) -> None:
        self.call("Page.navigate", url=page.as_uri())
        while not self.evaluate(
            "location.protocol == 'file:' && document.readyState == 'complete'"
        ):
            pass

    def emulate(self, scheme: str, width: int) -> None:
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])
        screen = {
            "width": width,
            "height": 900,
            "deviceScaleFactor": 1,
            "mobile": False,
        }
        self.call("Emulation.setDeviceMetricsOverride", **screen)

    def screenshot(self, path: Path) -> None:
        shot = self.call("Page.captureScreenshot", captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(shot["data"]))


@contextmanager
def chromium(profile: Path) -> Iterator[Browser]:
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not program:
        raise SystemExit("put chromium on PATH, or name it in CHROMIUM")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--remote-debugging-pipe",
        f"--user-data-dir={profile}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    # Chromium reads commands from descriptor 3, and replies on 4.
    launch = [
        "sh",
        "-c",
        'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1',
        "sh",
        program,
        *flags,
    ]
    with subprocess.Popen(
        launch, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdin and process.stdout
        # Leaving the block closes the pipe, at which Chromium exits.
        yield Browser(process.stdin, process.stdout)


def hostile_report(binary: str, out: Path) -> Path:
    faults = [word for fault in FAULTS for word in ("--fault", fault)]
    # In a file, since an argument of the server's might be a secret and would be redacted.
    banner = out.with_name("banner")
    banner.write_text(f"{HOSTILE}\n", encoding="utf-8")
    program = 'cat "$0"; exec "$@"'
    server = ["sh", "-c", program, str(banner), binary, "specimen", *faults]
    check = [
        binary,
        "check",
        "--revision=2025-11-25",
        f"--out={out}",
        "--stdio",
        shlex.join(server),
    ]
    run = subprocess.run(check, capture_output=True, text=True, check=False)
    if run.returncode != 1:
        raise SystemExit(
            f"check exited {run.returncode}, not 1:\n{run.stdout}{run.stderr}"
        )
    return out / "report.html"


def broken_claims(browser: Browser, screenshots: Path | None) -> Iterator[str]:
    backgrounds = set()
    for scheme, width in [("light", 1200), ("dark", 1200), ("light", 400)]:
        browser.emulate(scheme, width)
        backgrounds.add(
            browser.evaluate("getComputedStyle(document.body).backgroundColor")
        )
        for claim, expression in CLAIMS.items():
            if not browser.evaluate(expression):
                yield f"{claim} ({scheme}, {width} px)"
        if screenshots:
            browser.screenshot(screenshots / f"{scheme}-{width}.png")
    if len(backgrounds) != 2:
        yield "the page follows the colour scheme"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the mcp-lockstep to run")
    parser.add_argument(
        "--screenshots", type=Path, help="save pictures of the page in this folder"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        page = hostile_report(arguments.binary, Path(scratch, "out"))
        with chromium(Path(scratch, "profile")) as browser:
            browser.open(page)
            broken = list(broken_claims(browser, arguments.screenshots))
    if broken:
        sys.exit("not true of report.html:\n  " + "\n  ".join(broken))
    print(f"report.html: {len(CLAIMS)} checks hold in light, dark and narrow windows")


if __name__ == "__main__":
    main()
