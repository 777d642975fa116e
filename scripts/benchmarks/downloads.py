"""What the benchmarks need from the network. It is fetched once, and kept outside the tree."""

import json
import shutil
import subprocess
import sys

from benchmarks.bench import ROOT, STORE

PEERS = STORE / "peers"
FROM_NPM = ["@openai/codex@0.177.3", "@anthropic-ai/sandbox-runtime@0.0.78", "pnpm@10"]
PNPM, UV = PEERS / "node_modules/.bin/pnpm", PEERS / "conda/bin/uv"
# With its lock file, and a store that has every package.
PNPM_PROJECT = PEERS / "pnpm-project"
DEPENDENCIES = {"eslint": "9.39.1", "express": "5.1.0", "lodash": "4.17.21", "typescript": "5.9.3"}


def install() -> None:
    subprocess.run([ROOT / "scripts/install", "socat"], check=True)
    subprocess.run(["npm", "install", "--silent", "--prefix", PEERS, *FROM_NPM], check=True)
    PNPM_PROJECT.mkdir(exist_ok=True)
    (PNPM_PROJECT / "package.json").write_text(json.dumps({"dependencies": DEPENDENCIES}))
    subprocess.run([PNPM, "install", "--silent", "--ignore-scripts", "--no-frozen-lockfile", "--store-dir", "store"],
                   cwd=PNPM_PROJECT, check=True)
    shutil.rmtree(PNPM_PROJECT / "node_modules")
    if UV.exists():
        return
    if not shutil.which("micromamba"):
        sys.exit("bench: installing uv from conda-forge needs micromamba")
    subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", UV.parents[1], "--override-channels",
                    "--channel", "conda-forge", "uv"], check=True)
