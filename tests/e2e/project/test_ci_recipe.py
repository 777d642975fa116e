"""The steps of the example workflow, with a script in place of the agent."""

import re
import textwrap

import pytest

# The agent's own process has the key. The commands that it starts do what the task says.
CLAUDE = """#!/bin/bash
[[ $ANTHROPIC_API_KEY == the-key-of-the-agent ]] || exit 9
bash -c "$(cat)"
"""


def steps_of(workflow):
    blocks = re.findall(r"(?m)^ {8}run: \|\n((?: {10}.*\n)+)", workflow)
    return [textwrap.dedent(block) for block in blocks]


@pytest.mark.backend("landlock")
def test_the_agent_leaves_a_patch_and_its_commands_get_no_token(box, pytestconfig):
    _, run, collect = steps_of((pytestconfig.rootpath / "packaging/examples/agent-workflow.yml").read_text())
    page = (pytestconfig.rootpath / "docs/ci.md").read_text()
    assert run.split() == re.search(r"(?s)```sh\n(.*?)```", page)[1].split()
    (box.outside / "folder/claude").write_text(CLAUDE)
    (box.outside / "folder/claude").chmod(0o755)
    env = {"PATH": f"{box.outside}/folder:{box.env['PATH']}", "RUNNER_TEMP": box.outside,
           "ANTHROPIC_API_KEY": "the-key-of-the-agent", "GITHUB_TOKEN": "the-token-of-the-job",
           "TASK": "env > seen; echo mended >> README; touch .git/hooks/pre-commit; exit 3"}

    box.call("bash", "-ec", run, env=env).expect(3)
    box.call("bash", "-ec", collect, env=env).expect(0)
    patch = (box.outside / "result/changes.patch").read_text()
    assert "+mended" in patch and "+SBX_SANDBOX=" in patch
    assert env["ANTHROPIC_API_KEY"] not in patch and env["GITHUB_TOKEN"] not in patch
    assert "pre-commit" in (box.outside / "result/denials.txt").read_text()
    assert not (box.workspace / ".git/hooks/pre-commit").exists()
