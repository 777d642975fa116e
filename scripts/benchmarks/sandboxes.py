"""How each sandbox is called: all with a writable workspace, a read-only .git and no network."""

import functools
import json
import sys

from benchmarks.bench import ROOT, Bench, Command, Extent, Failed
from benchmarks.downloads import PEERS

NATIVE, LANDLOCK, NAMESPACE, UNSUPERVISED = "native", "sbx, Landlock", "sbx, namespaces", "sbx --no-supervisor"
BUBBLEWRAP, CODEX, RUNTIME = "bubblewrap", "Codex", "sandbox-runtime"
SUPERVISED = (LANDLOCK, NAMESPACE)
# See floor.cpp.
FLOOR, UNSUPERVISED_FLOOR = "floor", "floor with no supervisor"
FLOOR_PROGRAM = ROOT / "build/benchmarks/floor"

SHOWN = (NATIVE, *SUPERVISED, BUBBLEWRAP, CODEX, RUNTIME)
LEFT_OUT = {Extent.PAGE: (UNSUPERVISED, UNSUPERVISED_FLOOR),
            Extent.BRIEF: (UNSUPERVISED, UNSUPERVISED_FLOOR, FLOOR, CODEX, RUNTIME)}


def peers(bench: Bench) -> dict[str, list[str]]:
    found = {}
    # The program itself, since npm's launcher would add the start-up of Node.js.
    for codex in PEERS.glob("node_modules/@openai/codex-linux-*/vendor/*/bin/codex"):
        found[CODEX] = [str(codex), "sandbox", "-P", ":workspace", "--"]
    if (runtime := PEERS / "node_modules/.bin/srt").exists():
        settings = bench.top / "srt.json"
        settings.write_text(json.dumps({
            "network": {"allowedDomains": [], "deniedDomains": []},
            "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": [".", "/tmp"], "denyWrite": [".git"]}}))
        found[RUNTIME] = [str(runtime), "--settings", str(settings), "--"]
    return found


@functools.cache
def available(bench: Bench) -> dict[str, list[str]]:
    """The words to put before a command, for each sandbox that can start here."""
    workspace = str(bench.workspace)
    candidates: dict[str, list[str]] = {
        NATIVE: [],
        LANDLOCK: ["sbx", "run", "--backend", "landlock", "--"],
        NAMESPACE: ["sbx", "run", "--backend", "namespace", "--"],
        UNSUPERVISED: ["sbx", "run", "--no-supervisor", "--best-effort", "--"],
        BUBBLEWRAP: ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", workspace, workspace,
                     "--ro-bind", f"{workspace}/.git", f"{workspace}/.git", "--unshare-all", "--"],
        FLOOR: [str(FLOOR_PROGRAM), "changes"],
        UNSUPERVISED_FLOOR: [str(FLOOR_PROGRAM), "nothing"],
        **peers(bench),
    }
    for name in LEFT_OUT.get(bench.extent, ()):
        candidates.pop(name, None)
    for name, prefix in list(candidates.items()):
        try:
            bench.time(Command([*prefix, "true"]))
        except Failed as failure:
            print(f"bench: leaving out {name}: {failure}", file=sys.stderr)
            del candidates[name]
    if not any(name in candidates for name in SUPERVISED):
        raise Failed("sbx cannot run here")
    return candidates


def under_each(bench: Bench, *argv: str, only: tuple[str, ...] = ()) -> dict[str, Command]:
    return {name: Command([*prefix, *argv]) for name, prefix in available(bench).items() if name in only or not only}


def for_work(bench: Bench) -> tuple[str, ...]:
    """Codex and sandbox-runtime are bubblewrap once they have started, so long work would show nothing new of them."""
    left_out = (CODEX, RUNTIME, BUBBLEWRAP) if bench.extent is Extent.BRIEF else (CODEX, RUNTIME)
    return tuple(name for name in available(bench) if name not in left_out)


def under_sbx(bench: Bench, flags: list[str], *argv: str) -> dict[str, Command]:
    """The command on each of sbx's paths, with more flags."""
    return {name: Command([*prefix[:-1], *flags, "--", *argv])
            for name, prefix in available(bench).items() if name in SUPERVISED}
