"""pnpm and uv link real packages into place from a local store, on several threads.

Each store is in the workspace, because bubblewrap leaves no other place to write. sbx points uv at its own cache.
"""

import shutil
import sys
from pathlib import Path

from benchmarks.bench import Bench, Command
from benchmarks.downloads import PNPM, PNPM_PROJECT, UV
from benchmarks.sandboxes import SHOWN, for_work, under_each
from benchmarks.work import Work

WHEELS = "/usr/share/python-wheels"


def is_missing(path: Path) -> bool:
    if not path.exists():
        print(f"bench: leaving out what needs {path}; --install-peers fetches it", file=sys.stderr)
    return not path.exists()


def measure(bench: Bench, work: Work, tool: Path) -> None:
    env = {"PATH": f"{tool.parent}:{bench.env['PATH']}", "UV_CACHE_DIR": str(bench.workspace / "store")}
    commands = under_each(bench, "sh", "-ec", work.text, only=tuple(set(for_work(bench)) & set(SHOWN)))
    work.measure(bench, {name: Command(command.argv, env) for name, command in commands.items()})


def pnpm(bench: Bench) -> None:
    """pnpm install of ESLint, Express, lodash and TypeScript"""
    if is_missing(PNPM_PROJECT):
        return
    shutil.copytree(PNPM_PROJECT, bench.workspace, symlinks=True, dirs_exist_ok=True)
    text = ("pnpm install --silent --offline --frozen-lockfile --ignore-scripts --store-dir store;"
            "test -f node_modules/express/index.js")
    measure(bench, Work("`pnpm install` from its store", text, reset="rm -rf node_modules; sync -f .", rounds=3), PNPM)


def uv(bench: Bench) -> None:
    """uv making an environment with the system's wheels of pip and setuptools"""
    if is_missing(UV):
        return
    text = ("export UV_OFFLINE=1; uv venv -q --python /usr/bin/python3;"
            f"uv pip install -q --no-index --find-links {WHEELS} pip setuptools; test -f .venv/bin/pip")
    measure(bench, Work("`uv pip install` from its store", text, reset="rm -rf .venv; sync -f .", rounds=9), UV)


MEASURES = {"pnpm": pnpm, "uv": uv}
