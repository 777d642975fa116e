"""sbx init writes a project's first profile, and trusts it."""

import json
import tomllib

import pytest

from harness import snapshot

pytestmark = pytest.mark.once


def domains(box):
    return tomllib.loads((box.workspace / ".sbx/profile.toml").read_text())["network"]["allow_domains"]


def test_runs_then_commit_and_download_with_no_flag(box):
    (box.workspace / "package-lock.json").write_text("{}")
    commit = "git add -A; git commit -qm lock"
    box.sh(commit).expect_failure()
    box.sbx("why", "connect", "registry.npmjs.org").expect(1)
    box.sbx("init", cwd=box.workspace / "src").expect(0)
    assert box.sh(commit).expect(0).stderr == ""
    box.sbx("why", "connect", "registry.npmjs.org").expect(0)
    box.sbx("why", "connect", "pypi.org").expect(1)


@pytest.mark.parametrize("files, sets", [
    ("README.md src/package.json", []), ("pnpm-lock.yaml package.json poetry.lock", ["@npm", "@pypi"]),
    ("Cargo.lock go.sum requirements-dev.txt", ["@crates", "@go", "@pypi"]),
    ("build.gradle.kts Gemfile.lock App.csproj environment.yml", ["@conda", "@maven", "@nuget", "@rubygems"])])
def test_the_files_at_the_top_choose_the_sets(box, files, sets):
    box.prepare(f"touch {files}")
    box.sbx("init").expect(0)
    assert domains(box) == sets


def test_a_lock_file_switches_on_a_set_but_no_other_host(box):
    (box.home / ".npmrc").write_text("registry=https://npm.company.test/\n")
    urls = ["https://registry.npmjs.org/a.tgz", "https://npm.company.test/b.tgz", "git+https://github.com/o/c.git",
            "https://me:hunter2@other.test:8443/d.tgz", 'https://"]\nenabled = true']
    packages = [{"resolved": url, "funding": "https://funding.test"} for url in urls]
    (box.workspace / "package-lock.json").write_text("\ufeff" + json.dumps(packages, indent=2).replace("\n", "\r\n"))
    said = box.sbx("init").expect(0).stdout
    text = (box.workspace / ".sbx/profile.toml").read_text()
    assert domains(box) == ["@github", "@npm"] and '# "other.test:8443"' in text and "npm.company.test" in said
    assert not any(word in text for word in ("hunter2", "funding", "company", "enabled"))
    box.sbx("why", "connect", "npm.company.test").expect(0)


def test_a_users_tool_file_takes_part(box):
    tools = box.home / ".config/sbx/tools"
    tools.mkdir(parents=True)
    (tools / "mine.toml").write_text('[registries]\nhosts = ["mine.test"]\nproject_files = ["*.mine"]')
    (box.workspace / "a\nb.mine").touch()
    box.sbx("init").expect(0)
    assert domains(box) == ["@mine"]


@pytest.mark.parametrize("setup", [
    "mkdir .sbx; echo 'extends = \"dev\"' > .sbx/profile.toml", "mkdir .sbx; ln -s $OUTSIDE/new .sbx/profile.toml",
    "ln -s $OUTSIDE .sbx", "touch .sbx"])
def test_what_is_there_is_neither_replaced_nor_trusted(box, setup):
    box.prepare(setup)
    before = snapshot(box.workspace), snapshot(box.outside)
    assert ".sbx" in box.sbx("init").expect(125).stderr
    assert (snapshot(box.workspace), snapshot(box.outside)) == before
    assert box.sbx("why", "write", ".git/index").returncode != 0


def test_trusted_restrictions_are_not_dropped(box):
    box.prepare("mkdir .sbx; echo 'filesystem.README = \"none\"' > .sbx/profile.toml; sbx trust; rm -r .sbx")
    assert "--revoke" in box.sbx("init").expect(125).stderr
    box.prepare("sbx trust --revoke; sbx init")


def test_it_refuses_inside_a_sandbox_and_in_the_home(box):
    assert "inside a sandbox" in box.run("sbx", "init", flags=["--unprotect", ".sbx"]).expect(125).stderr
    assert "no project" in box.sbx("init", cwd=box.home).expect(125).stderr
    assert not (box.workspace / ".sbx").exists() and not (box.home / ".sbx").exists()


def test_nothing_is_left_if_it_cannot_be_trusted(box):
    (box.top / "state").touch()
    box.sbx("init", env={"XDG_STATE_HOME": box.top / "state"}).expect(125)
    assert not (box.workspace / ".sbx").exists()
