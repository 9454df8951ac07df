"""What pip calls to build coldspot from source. The wheel holds no Python: it is `meson install`, zipped.

The command is the real executable, because a launcher would change the environment and the signal dispositions that
the profiled program inherits.
"""

from __future__ import annotations

import base64
import hashlib
import re
import stat
import subprocess
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUMMARY = "Says why a first GPU call is slow, and why a GPU is slower than a CPU"
NEEDS = """coldspot could not be configured. Building it needs a C compiler and these, as Debian and Ubuntu name them:
    apt install build-essential pkg-config uthash-dev libunwind-dev libdw-dev libjansson-dev libsqlite3-dev \\
        libxxhash-dev
Where you cannot install them, use a wheel that tools/build-wheel made on another machine."""


def release() -> str:
    return str(re.findall(r"\bversion: '(.+?)'", (ROOT / "meson.build").read_text())[0])


def metadata() -> bytes:
    return f"Metadata-Version: 2.1\nName: coldspot\nVersion: {release()}\nSummary: {SUMMARY}\n".encode()


def install(build: Path, prefix: Path, environment: Mapping[str, str] | None = None) -> None:
    options = ["--prefix=/", "--libdir=lib", "-Ddebug=false", "-Dtests=false"]
    configured = (build / "build.ninja").exists()
    if not configured and subprocess.call(["meson", "setup", str(build), str(ROOT), *options], env=environment):
        raise SystemExit(NEEDS)
    if subprocess.call(["meson", "install", "--quiet", "-C", str(build), "--destdir", str(prefix)], env=environment):
        raise SystemExit("coldspot could not be built; the compiler's messages are above")
    package = prefix / "lib/pkgconfig/coldspot.pc"
    package.write_text(re.sub(r"^prefix=.*", "prefix=${pcfiledir}/../..", package.read_text()))


def pack(prefix: Path, platform: str, directory: Path) -> str:
    """Zips an installed tree so that pip lays it out the same way in an environment. Returns the wheel's name."""
    stem, tag = f"coldspot-{release()}", f"py3-none-{platform}"
    files = {}
    for path in sorted(path for path in prefix.rglob("*") if path.is_file()):
        place = f"scripts/{path.name}" if path.parent == prefix / "bin" else f"data/{path.relative_to(prefix)}"
        files[f"{stem}.data/{place}"] = path.read_bytes()
    files[f"{stem}.dist-info/METADATA"] = metadata()
    files[f"{stem}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: coldspot\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = "".join(f"{name},sha256={digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n".encode()

    directory.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(directory / f"{stem}-{tag}.whl", "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if content.startswith(b"\x7fELF") else 0o644)) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"{stem}-{tag}.whl"


def digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    """For this machine, and with its libraries. tools/build-wheel makes the wheel that travels."""
    with tempfile.TemporaryDirectory() as scratch:
        install(Path(scratch, "build"), Path(scratch, "prefix"))
        return pack(Path(scratch, "prefix"), "linux_x86_64", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"coldspot-{release()}"
    archive = Path(sdist_directory, f"{stem}.tar.gz").resolve()
    information = f"--add-virtual-file={stem}/PKG-INFO:{metadata().decode()}"
    subprocess.check_call(["git", "archive", f"--prefix={stem}/", information, "-o", str(archive), "HEAD"], cwd=ROOT)
    return archive.name
