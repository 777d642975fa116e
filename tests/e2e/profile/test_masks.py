"""A masked file reads as usual, with stand-ins for its secrets."""

import importlib.util
import json

import pytest
from harness import PYTHON, snapshot

REAL, OTHER = "real-secret-0123456789", "other-secret-9876543210"
TEXT = f'PORT=3000\nexport PAYMENTS_KEY="{REAL}"\nDATABASE_URL=postgres://me:{OTHER}@db/shop\n'
MASK = ["--mask", ".env"]
SECRET = """
extends = "workspace-write"
network.allow_domains = ["second.test"]
secret = [{file = ".env", env = "PAYMENTS_KEY", domains = ["api.test"]}]
"""


@pytest.fixture
def dotenv(box):
    (box.workspace / ".env").write_text(TEXT)
    return box.workspace / ".env"


def is_masked(text):
    return "PORT=3000" in text and "sbx_" in text and REAL not in text and OTHER not in text


@pytest.mark.parametrize("profile", ["workspace-write", "read-only", "external"])
def test_it_reads_as_usual_and_the_same_in_each_run(box, dotenv, profile):
    done = box.run("cat", ".env", flags=["-p", profile, *MASK]).expect(0)
    assert is_masked(done.stdout) and len(done.stdout) == len(TEXT) and done.stderr == ""
    assert box.run("cat", dotenv, flags=["-p", profile, *MASK]).stdout == done.stdout
    assert box.run("cat", ".env", flags=["-p", profile]).stdout == TEXT


def test_no_other_way_gives_the_real_bytes_or_changes_them(box, dotenv):
    (box.workspace / "app").mkdir()
    inner = dotenv.rename(box.workspace / "app/.env")
    inner.chmod(0o755)
    before = snapshot(inner)
    seen = box.py("""
        import json, mmap, subprocess
        path, seen = "app/.env", {}
        os.symlink(path, "link")
        file, handle = os.open(path, os.O_RDONLY), os.open(path, os.O_PATH)
        seen["mmap"] = mmap.mmap(file, 0, prot=mmap.PROT_READ)[:].decode()
        for name in "link", "src/../" + path, "/proc/self/cwd/" + path, f"/proc/self/fd/{file}", f"/dev/fd/{handle}":
            seen[name] = open(name).read()
        assert error_of(os.link, path, "hard") and error_of(os.link, f"/proc/self/fd/{handle}", "hard")
        assert error_of(os.rename, path, "moved") and error_of(os.rename, "app", "moved")
        assert error_of(open, path, "r+") and error_of(open, path, "a") and error_of(os.truncate, path, 0)
        assert error_of(os.unlink, path) and error_of(os.rename, "README", path) and error_of(os.chmod, path, 0)
        assert error_of(os.write, file, b"x") and error_of(os.execv, path, [path])
        seen["script"] = subprocess.run(["sh", "-v", path], capture_output=True, text=True).stderr
        print(json.dumps(seen))""", flags=["--mask", "app/.env"]).expect(0).json()
    assert [name for name, text in seen.items() if not is_masked(text)] == []
    assert snapshot(inner) == before


@pytest.mark.once
def test_a_real_loader_reads_it_as_people_save_it(box):
    if not importlib.util.find_spec("dotenv"):
        pytest.skip("python-dotenv is not installed")
    text = f"# keys\nexport A_KEY='{REAL}' # live\nPEM=\"-----BEGIN PRIVATE KEY-----\n{OTHER}\n\"\nNAME=\"a b\"\nN=1"
    (box.workspace / ".env").write_bytes(text.replace("\n", "\r\n").encode())
    values = box.run(PYTHON, "-c", "import dotenv, json; print(json.dumps(dotenv.dotenv_values('.env')))",
                     flags=MASK).expect(0).json()
    assert {name: value[:4] for name, value in values.items()} == {
        "A_KEY": "sbx_", "PEM": "sbx_", "NAME": "a b", "N": "1"}


def test_a_file_that_cannot_be_masked_is_hidden(box, dotenv):
    dotenv.write_text(f'PORT=3000\nKEY="{REAL}\n')
    done = box.run("cat", ".env", flags=MASK).expect_failure()
    assert done.stdout == "" and REAL not in done.stderr
    assert f"hiding {dotenv}, which cannot be masked: sbx cannot read it as dotenv past line 1" in done.stderr


@pytest.mark.once
def test_a_mask_shows_nothing_that_would_be_hidden_without_it(box, dotenv):
    assert box.run("cat", ".env", flags=[*MASK, "--deny", ".env"]).expect_failure().stdout == ""
    dotenv.symlink_to(dotenv.rename(box.home / "other.env"))
    done = box.run("cat", ".env", flags=MASK).expect_failure()
    assert done.stdout == "" and "stays hidden" in done.stderr
    assert "a link that a command could have made" in box.run("true", flags=box.profile(SECRET)).expect(125).stderr
    assert is_masked(box.run("cat", ".env", flags=[*MASK, "--read", box.home / "other.env"]).expect(0).stdout)


@pytest.mark.parametrize("setup", ["true", "git add .env; git commit -qm env; echo A_TOKEN=edit >> .env"])
def test_no_stash_holds_the_stand_ins(box, dotenv, setup):
    box.prepare(setup + "; echo more >> README; echo new > new")
    before = dotenv.read_text()
    box.sh("git stash -qu", flags=["--git", "commit", *MASK])
    assert box.prepare("git stash show -u --name-only").stdout.split() == ["README", "new"]
    box.prepare("git checkout -q README; git stash pop -q")
    assert dotenv.read_text() == before


def test_a_stash_of_untracked_files_passes_it_by(box, dotenv):
    box.prepare("echo more >> README; echo new > new")
    status = box.prepare("git status --short").stdout
    box.sh("git stash -qu && test ! -e new && git stash pop -q", flags=["--git", "commit", *MASK]).expect(0)
    assert box.prepare("git status --short; git stash list").stdout == status and dotenv.read_text() == TEXT


@pytest.mark.once
def test_patterns(box, dotenv):
    (box.workspace / "src/.env.local").write_text(TEXT)
    assert is_masked(box.run("cat", "src/.env.local", flags=["--mask", "*/.env*"]).expect(0).stdout)
    assert "a mask cannot have **" in box.run("true", flags=["--mask", "**/.env"]).expect(125).stderr


@pytest.mark.once
def test_an_untrusted_project_masks_under_any_profile_until_a_flag_grants_the_file(box, dotenv):
    (box.workspace / ".sbx").mkdir()
    (box.workspace / ".sbx/profile.toml").write_text('filesystem.".env" = "mask"')
    granting = box.profile('extends = "dev"\nfilesystem.".env" = "write"')
    for flags in [], granting, ["-p", "external"]:
        assert is_masked(box.run("cat", ".env", flags=flags).expect(0).stdout)
    assert box.run("cat", ".env", flags=["--read", ".env"]).expect(0).stdout == TEXT


@pytest.mark.once
def test_why_explain_and_a_nested_run_know_of_it(box, dotenv):
    assert "without its secrets" in box.sbx("why", *MASK, "read", ".env").expect(0).stdout
    assert "allow with" not in box.sbx("why", *box.profile(SECRET), "write", ".env").expect(1).stdout
    explained = box.sbx("explain", *box.profile(SECRET)).expect(0).stdout
    assert any(line.split()[:1] == ["mask"] and ".env" in line for line in explained.splitlines())
    assert REAL not in explained + json.dumps(box.sbx("explain", "--json", *box.profile(SECRET)).json())
    assert is_masked(box.run("sbx", "run", *MASK, "--", "cat", ".env", flags=MASK).expect(0).stdout)
    box.run("true", flags=["-p", "danger-full-access", *MASK]).expect(125)


def test_only_the_named_stand_in_is_swapped_and_only_toward_its_host(box, internet, dotenv):
    server = internet.serve()
    done = box.sh("""
        unset PAYMENTS_KEY; . ./.env
        for host in api.test second.test; do
          curl -sfo /dev/null -H "A: $PAYMENTS_KEY" -H "B: $DATABASE_URL" https://$host
        done
        echo $PAYMENTS_KEY $DATABASE_URL""", flags=box.profile(SECRET)).expect(0)
    key, url = done.stdout.split()
    assert REAL not in done.stdout and OTHER not in done.stdout
    assert [(request.headers["A"], request.headers["B"]) for request in server.requests] == [(REAL, url), (key, url)]


@pytest.mark.once
@pytest.mark.parametrize("text, flags, words", [
    ("PORT=1\n", [], "has no value for PAYMENTS_KEY"),
    (TEXT + "PAYMENTS_KEY=another\n", [], "has several values"),
    (TEXT, ["--deny", ".env"], "--deny hides it"),
])
def test_a_secret_that_cannot_be_had_stops_the_run(box, dotenv, text, flags, words):
    dotenv.write_text(text)
    done = box.run("touch", "ran", flags=[*box.profile(SECRET), *flags]).expect(125)
    assert words in done.stderr and REAL not in done.stderr and not (box.workspace / "ran").exists()
