"""Installs the tools: Debian's packages on the system, and the rest in a store outside the tree."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# For each job: its package, and a file that the package brings.
FROM_CONDA = {"cargo": ("rust", "bin/cargo"), "dotnet": ("dotnet-sdk", "lib/dotnet/sdk"), "go": ("go-nocgo", "bin/go"),
              "huggingface": ("huggingface_hub", "bin/hf"),
              **{name: (name, f"bin/{name}") for name in ("fnm", "gradle", "just", "poetry", "pre-commit", "uv")}}
FROM_NPM = {"corepack": ["corepack@0.34"], "husky": ["husky@9", "lint-staged@15"], "pnpm": ["pnpm@10"],
            "vite": ["vite@8"]}


def usual_store(for_root: bool) -> Path:
    """Root's home is closed to the ordinary user who runs the tools."""
    return (Path("/var/cache") if for_root else Path.home() / ".cache") / "sbx-dev/tools"


def install(store: Path, names: list[str]) -> None:
    subprocess.run([ROOT / "scripts/install", "tools"], check=True)
    conda = store / "conda"
    wanted = [FROM_CONDA[name] for name in names if name in FROM_CONDA]
    if missing := [package for package, file in wanted if not (conda / file).exists()]:
        if not shutil.which("micromamba"):
            sys.exit(f"tools: installing {' '.join(missing)} from conda-forge needs micromamba")
        subprocess.run(["micromamba", "install" if conda.exists() else "create", "--yes", "--quiet", "--prefix", conda,
                        "--override-channels", "--channel", "conda-forge", *missing], check=True)
    if {"npm", "fnm", *FROM_NPM} & set(names) and not shutil.which("npm", path="/usr/bin"):
        subprocess.run([ROOT / "scripts/install", "npm"], check=True)
    for name, packages in FROM_NPM.items():
        if name in names and not (store / name / "node_modules" / name).exists():
            subprocess.run(["npm", "install", "--prefix", store / name, "--no-audit", "--no-fund", *packages],
                           check=True)
    if "corepack" in names and not (store / "corepack/home/lastKnownGood.json").exists():
        subprocess.run([store / "corepack/node_modules/.bin/corepack", "install", "--global", "yarn@1.22.22"],
                       check=True, env={**os.environ, "COREPACK_HOME": str(store / "corepack/home")})
        subprocess.run(["chmod", "-R", "a+rX", store / "corepack/home"], check=True)
