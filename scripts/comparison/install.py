"""Installs the tools: Debian's packages on the system, and the rest in a store outside the tree."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FROM_CONDA = {"cargo": "rust", "go": "go-nocgo", "gradle": "gradle", "uv": "uv"}


def usual_store(for_root: bool) -> Path:
    """Root's home is closed to the ordinary user who runs the tools."""
    return (Path("/var/cache") if for_root else Path.home() / ".cache") / "sbx-dev/tools"


def install(store: Path, names: list[str]) -> None:
    subprocess.run([ROOT / "scripts/install", "tools"], check=True)
    conda = store / "conda"
    if missing := [FROM_CONDA[name] for name in names if name in FROM_CONDA and not (conda / "bin" / name).exists()]:
        if not shutil.which("micromamba"):
            sys.exit(f"tools: installing {' '.join(missing)} from conda-forge needs micromamba")
        subprocess.run(["micromamba", "install" if conda.exists() else "create", "--yes", "--quiet", "--prefix", conda,
                        "--override-channels", "--channel", "conda-forge", *missing], check=True)
    if {"npm", "vite"} & set(names) and not shutil.which("npm", path="/usr/bin"):
        subprocess.run([ROOT / "scripts/install", "npm"], check=True)
    if "vite" in names and not (store / "npm/node_modules/vite").exists():
        subprocess.run(["npm", "install", "--prefix", store / "npm", "--no-audit", "--no-fund", "vite@8"], check=True)
