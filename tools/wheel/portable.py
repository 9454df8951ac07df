"""Builds the wheel that runs on glibc 2.28: portable.py TOOLCHAIN DIRECTORY. tools/build-wheel calls it."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from backend import ROOT, install, pack

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "ld-linux-x86-64.so.2"}
# What manylinux_2_28 lets a wheel take from the system, and the newest symbol versions that it may ask for.
SYSTEM = GLIBC | {"libstdc++.so.6", "libgcc_s.so.1"}
NEWEST = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"})


def needed(path: Path) -> set[str]:
    return set(re.findall(r"\(NEEDED\).*\[(.+)\]", output("readelf", "-d", path)))


def environment_for(toolchain: Path, headers: Path) -> dict[str, str]:
    """conda-forge has no uthash. It is one header, copied so that nothing else of the system's is in sight."""
    headers.mkdir(parents=True, exist_ok=True)
    shutil.copy2("/usr/include/uthash.h", headers)
    return os.environ | {
        "CC": f"{toolchain}/bin/x86_64-conda-linux-gnu-gcc",
        "CFLAGS": f"-isystem {toolchain}/include -isystem {headers}",
        "CPPFLAGS": "",
        "LDFLAGS": f"-L{toolchain}/lib -Wl,-rpath-link,{toolchain}/lib",
        "PKG_CONFIG_PATH": "",
        "PKG_CONFIG_LIBDIR": f"{toolchain}/lib/pkgconfig",
    }


def bundle(path: Path, toolchain: Path, directory: Path) -> None:
    for name in needed(path) - SYSTEM:
        if not (directory / name).exists():
            shutil.copy(toolchain / "lib" / name, directory / name)
            bundle(directory / name, toolchain, directory)


def add_licences(libraries: set[str], toolchain: Path, directory: Path) -> None:
    notice = "The libraries in lib/coldspot are conda-forge's builds, which may be replaced. Their sources are named\n"
    notice += "by conda-forge's recipes for these packages:\n\n"
    for record in sorted(toolchain.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if not any(f"lib/{library}" in package["files"] for library in libraries):
            continue
        notice += f"{package['name']} {package['version']} {package['build']}: {package['license']}\n"
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if texts.is_dir():
            shutil.copytree(texts, directory / package["name"])
        elif package["license"] != "blessing":  # SQLite is in the public domain
            sys.exit(f"no licence text in {texts}; remove {toolchain} and build again")
    for text in ("GPL-3", "LGPL-3"):  # the LGPL is a set of additions to the GPL, and asks for both
        shutil.copy(f"/usr/share/common-licenses/{text}", directory)
    (directory / "NOTICE").write_text(notice)


def verify(path: Path) -> None:
    for family, version in re.findall(r"Name: ([A-Z]+)_([\d.]+) +Flags", output("readelf", "-VW", path)):
        if family in NEWEST and tuple(map(int, version.split("."))) > NEWEST[family]:
            sys.exit(f"{path.name} needs {family}_{version}, which is newer than manylinux_2_28")


def main(toolchain: Path, directory: Path) -> None:
    build = toolchain / "builds" / hashlib.sha256(bytes(ROOT)).hexdigest()[:12]
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch)
        command, shim, private = prefix / "bin/coldspot", prefix / "lib/libcoldspot.so", prefix / "lib/coldspot"
        install(build, prefix, environment_for(toolchain, toolchain / "builds/include"))
        private.mkdir()
        bundle(command, toolchain, private)
        libraries = sorted(private.iterdir())
        add_licences({library.name for library in libraries}, toolchain, prefix / "share/licenses/coldspot")

        # DT_RPATH, unlike DT_RUNPATH, comes before an LD_LIBRARY_PATH that was set for the profiled program.
        patchelf = toolchain / "bin/patchelf"
        output(patchelf, "--force-rpath", "--set-rpath", "$ORIGIN/../lib/coldspot", command)
        for library in libraries:
            output(patchelf, "--force-rpath", "--set-rpath", "$ORIGIN", library)
        output(patchelf, "--remove-rpath", shim)

        if beyond := needed(shim) - GLIBC:
            sys.exit(f"the shim must need glibc alone, but needs {', '.join(beyond)}")
        for path in (command, shim, *libraries):
            verify(path)
        print(directory / pack(prefix, "manylinux_2_28_x86_64", directory))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
