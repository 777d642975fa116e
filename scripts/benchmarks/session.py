"""Sixty commands of an agent's kind in a clone of this repository."""

import json
import shlex

from benchmarks.bench import ROOT, Bench, Command
from benchmarks.hook import HOOKS
from benchmarks.sandboxes import BUBBLEWRAP, CODEX, NATIVE, RUNTIME, SHOWN, SUPERVISED, available, for_work

# For each of five changes: a word to search for, and the file to edit.
CHANGES = [("Failure", "src/base/failure.cpp"), ("Channel", "src/base/channel.cpp"), ("Policy", "src/rules/policy.h"),
           ("ruleset", "src/plan/rulesets.cpp"), ("monitor", "docs/architecture.md")]
TEST = "def test_change():\n    assert '// edited' in open('{file}').read()"
LAST_STEPS = ["git archive HEAD src tests | tar x --no-same-owner --one-top-level=unpacked",
              "diff -rq unpacked/tests tests",
              "rm -r unpacked",
              "g++ -std=c++20 -pipe -Isrc -c src/base/failure.cpp",
              "git diff --stat"]
# The last command refreshes the index, which no sandbox here may write.
RESET = "git checkout -q .; git clean -fdxq; sync -f .; git status -s"


def steps_for(word: str, file: str) -> list[str]:
    return ["git status --short",
            f"rg -n {word} .",
            f"grep -rln {word} src tests",
            f"find . -path ./.git -prune -o -iname '*{word}*' -print",
            f"ls -l $(dirname {file})",
            f"sed -n 1,120p {file}",
            f"git log --oneline -5 -- {file}",
            f"sed -i '1i // edited' {file}",
            f"echo {shlex.quote(TEST.format(file=file))} > test_{word}.py",
            f"/usr/bin/python3 -m pytest -q test_{word}.py",
            "git diff"]


def prepare(bench: Bench) -> list[str]:
    """Fills the workspace, and returns the commands."""
    # In a user namespace, git would take a file of any other group for changed, and read it again each time.
    # It does the same with a file that is no older than the index.
    bench.shell(f"git pull -q {shlex.quote(str(ROOT))} HEAD; chgrp -hR $(id -g) .; sleep 1; git status -s")
    return [step for word, file in CHANGES[:bench.sized(len(CHANGES))] for step in steps_for(word, file)] + LAST_STEPS


def session(bench: Bench) -> None:
    """sixty commands that search, read, edit, test, compile and unpack, each in a sandbox of its own"""
    steps = prepare(bench)
    commands = {}
    for name, prefix in available(bench).items():
        if name in SHOWN and name in (*for_work(bench), CODEX, RUNTIME):
            first, *rest = ([*prefix, "bash", "-c", step] for step in steps)
            commands[name] = Command(first, then=tuple(Command(argv) for argv in rest))
    title = f"A session of {len(steps)} commands"
    timings = bench.compare(title, commands, rounds=6, reset=RESET, fewer={CODEX: 2, RUNTIME: 1})
    bench.report.show_ratios(title, timings)
    for name, timing in timings.items():
        ratio = timing.against(timings[NATIVE])
        if name in SUPERVISED:
            bench.report.target(f"{title} ({name})", ratio, 1.25, 1.1)
        if name in (*SUPERVISED, BUBBLEWRAP, CODEX, RUNTIME):
            bench.report.plot(f"Time for {title.lower()}, against native", "×", name, ratio)


def agent_session(bench: Bench) -> None:
    """the same commands under one sbx agent, with xargs for the agent"""
    (bench.top / "steps").write_text("\0".join(prepare(bench)))
    description = bench.home / ".config/sbx/agents/xargs.toml"
    description.parent.mkdir(parents=True, exist_ok=True)
    description.write_text(f'read = [{json.dumps(str(bench.top / "steps"))}]\n')
    agent = ["xargs", "-0", "-a", str(bench.top / "steps"), "-n", "1", "bash", "-c"]
    commands = {NATIVE: Command(agent)}
    for name, (_, backend) in HOOKS.items():
        if name in available(bench):
            commands[name] = Command(["sbx", "agent", "-p", "workspace-write", "--backend", backend, "--", *agent])
    title = "The same session under `sbx agent`"
    bench.report.show_ratios(title, bench.compare(title, commands, rounds=6, reset=RESET))


MEASURES = {"session": session, "agent-session": agent_session}
