"""The caches that a plan carries to another machine."""

import os
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from harness import COLDSPOT, execute
from warming import query

VARIABLES = ["CUDA_CACHE_PATH", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR"]
VARIABLES += ["CUPY_CACHE_DIR", "NUMBA_CACHE_DIR"]

# Runs what it compiled before, if its cache has that.
COMPILER = """kernel="$TRITON_CACHE_DIR/a b/kernel"
[ -e "$kernel" ] && exec "$kernel"
mkdir -p "${kernel%/*}"; printf '#!/bin/sh\\necho cached' >"$kernel"; chmod +x "$kernel"; echo compiled"""


def compile_on(machine, plan, **options):
    return machine.warm(plan, "sh", "-c", COMPILER, **options)


def test_a_copied_plan_works_read_only_on_another_machine(here, elsewhere, plan, tmp_path):
    assert compile_on(here, plan).stdout == "compiled\n"
    copy = shutil.move(plan, tmp_path / "image")
    shutil.rmtree(here.temporary)
    execute("chmod", "-R", "a-w", copy)
    before = {path: path.read_bytes() for path in copy.iterdir()}
    done = compile_on(elsewhere, copy)
    assert (done.stdout, done.stderr) == ("cached\n", "")
    assert {path: path.read_bytes() for path in copy.iterdir()} == before


def test_a_plan_of_version_1_still_opens(here, plan):
    plan.mkdir(0o755)
    with closing(sqlite3.connect(plan / "plan.db")) as database:
        database.executescript(Path(__file__).with_name("plan-1.sql").read_text())
    assert compile_on(here, plan).stdout == "cached\n"


def test_starts_that_share_a_plan(here, elsewhere, plan):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: compile_on(here, plan), range(8)))
        assert [path.name for path in plan.iterdir()] == ["plan.db"]
        starts = list(pool.map(lambda _: compile_on(elsewhere, plan), range(8)))
    assert {(done.stdout, done.stderr) for done in starts} == {("cached\n", "")}
    assert len(list(elsewhere.temporary.iterdir())) == 1


def test_each_compiler_has_the_same_folder_in_every_start(here, plan):
    first = here.warm(plan, "printenv", *VARIABLES).stdout
    assert len(set(first.split())) == len(VARIABLES)
    execute("rm", "-r", *here.temporary.iterdir())
    assert here.warm(plan, "printenv", *VARIABLES).stdout == first
    assert all(map(os.path.isdir, first.split()))


@pytest.mark.parametrize("value", ["/mine", ""])
def test_the_users_variables_stand(value, here, plan):
    names = [*VARIABLES, "PYTHONPYCACHEPREFIX"]
    for _ in range(2):
        assert here.warm(plan, "printenv", *names, env=dict.fromkeys(names, value)).stdout == f"{value}\n" * len(names)
    here.warm(plan, "printenv", "TRITON_CACHE_DIR", env={"TRITON_HOME": "/mine"}, status=1)
    here.warm(plan, "printenv", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", env={VARIABLES[3]: value}, status=1)


@pytest.mark.parametrize("name", [".", "plan.db"])
@pytest.mark.parametrize("change", [["chmod", "g+w"], ["chmod", "o+w"], ["chown", "65534"]], ids=" ".join)
def test_a_plan_that_others_could_have_written_is_skipped(name, change, here, elsewhere, plan):
    compile_on(here, plan)
    if execute(*change, plan / name, status=None).returncode:
        pytest.skip("only root can give a file away")
    done = elsewhere.warm(plan, "printenv", "TRITON_CACHE_DIR", status=1)
    (line,) = done.stderr.splitlines()
    assert "it holds code" in line
    assert not list(elsewhere.temporary.iterdir())


@pytest.mark.parametrize("trap", ["open", "link"])
def test_a_place_that_someone_prepared_is_not_used(trap, here, elsewhere, plan):
    compile_on(here, plan)
    (place,) = here.temporary.iterdir()
    (place / "triton/a b/kernel").write_text("#!/bin/sh\necho planted")
    if trap == "link":
        (elsewhere.temporary / place.name).symlink_to(place)
    else:
        shutil.copytree(place, elsewhere.temporary / place.name).chmod(0o777)
    assert compile_on(elsewhere, plan).stdout == "cached\n"


def test_a_cached_file_that_was_damaged_is_never_unpacked(here, elsewhere, plan):
    compile_on(here, plan)
    query(plan, "UPDATE caches SET content = replace(content, 'cached', 'broken')")
    done = elsewhere.warm(plan, "printenv", "TRITON_CACHE_DIR", status=1)
    (line,) = done.stderr.splitlines()
    assert "damaged" in line
    assert not list(elsewhere.temporary.iterdir())


def test_no_cache_is_put_where_code_cannot_be_loaded(here, plan):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o noexec none "$TMPDIR" && exec "$@"', "-"]
    if not shutil.which("unshare") or execute(*mounted, "true", env=here.env(), status=None).returncode:
        pytest.skip("cannot mount a tmpfs in a namespace of its own")
    here.warm(plan, "true")
    done = execute(*mounted, COLDSPOT, "warm", "--plan", plan, "printenv", "TRITON_CACHE_DIR", env=here.env(), status=1)
    assert "set TMPDIR" in done.stderr


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "site/big").mkdir(parents=True)
    (folder / "__init__.py").write_text("".join(f"def f{i}(x):\n    return x + {i}\n" for i in range(30_000)))
    return folder


def compiled_modules(machine, plan, package, **env):
    """Those that a start had to compile from source."""
    env |= {"PYTHONPATH": package.parent}
    done = machine.warm(plan, sys.executable, "-v", "-c", "import json, big; assert big.f7(1) == 8", env=env)
    return [line for line in done.stderr.splitlines() if line.startswith("# code object from") and line.endswith(".py")]


@pytest.mark.parametrize("keeps_none", ["1", None])
def test_bytecode_that_is_not_installed_is_carried(keeps_none, here, elsewhere, plan, package):
    assert compiled_modules(here, plan, package, PYTHONDONTWRITEBYTECODE=keeps_none)
    shutil.rmtree(package / "__pycache__", ignore_errors=True)
    assert compiled_modules(elsewhere, plan, package, PYTHONDONTWRITEBYTECODE=keeps_none) == []


@pytest.mark.parametrize("keeps_none", ["1", None])
def test_so_is_bytecode_for_sources_whose_dates_were_reset(keeps_none, here, elsewhere, plan, package):
    def install():
        os.utime(package / "__init__.py")
        execute(sys.executable, "-m", "compileall", "-f", package, env=here.env())
        os.utime(package / "__init__.py", (1, 1))

    install()
    assert compiled_modules(here, plan, package, PYTHONDONTWRITEBYTECODE=keeps_none)
    install()
    assert compiled_modules(elsewhere, plan, package, PYTHONDONTWRITEBYTECODE=keeps_none) == []


def test_a_source_that_changed_is_compiled_again(here, elsewhere, plan, package):
    compiled_modules(here, plan, package)
    (package / "__init__.py").write_text("def f7(x): return 8")
    assert compiled_modules(elsewhere, plan, package) == [f"# code object from {package}/__init__.py"]


@pytest.mark.parametrize("mode", ["timestamp", "checked-hash"])
def test_installed_bytecode_is_not_hidden(mode, here, plan, package):
    execute(sys.executable, "-m", "compileall", "--invalidation-mode", mode, package, env=here.env())
    compiled_modules(here, plan, package)
    here.warm(plan, "printenv", "PYTHONPYCACHEPREFIX", status=1)
