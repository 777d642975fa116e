# A GitHub Actions workflow that gives a task to Claude Code under sbx, and keeps its changes as a patch.
# docs/ci.md explains it. Copy it into .github/workflows/.
name: Agent

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent should do
        required: true

permissions:
  contents: read

jobs:
  agent:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # or the job's token would lie in .git/config, which commands can read

      - name: Install sbx and the agent
        env:
          SBX_DEB_URL: ${{ vars.SBX_DEB_URL }}
        run: |
          curl -fsSL -o "$RUNNER_TEMP/sbx.deb" "$SBX_DEB_URL"
          sudo apt-get install -y "$RUNNER_TEMP/sbx.deb"
          npm install --global @anthropic-ai/claude-code
          sbx doctor

      - name: Run the agent
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TASK: ${{ inputs.task }}
        run: |
          sbx agent -p workspace-write --allow-domain @npm --ask never --timeout 30m \
            claude --permission-mode bypassPermissions --print <<<"$TASK"

      - name: Collect what it changed and what was refused
        if: always()
        run: |
          mkdir "$RUNNER_TEMP/result"
          sbx log --denials | tee "$RUNNER_TEMP/result/denials.txt"
          git add --all
          git diff --cached --binary >"$RUNNER_TEMP/result/changes.patch"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: result
          path: ${{ runner.temp }}/result
