"""What the user has installed shows in a tool's folder in the cache, and what a tool makes there can be used."""

import os
import socket

import pytest

from harness import snapshot

FORGE = """
read = ["~/.forge/kits", "~/.forge/index*"]
places = { home = ["~/.forge"] }
link = [{ from = "{home}/kits", each = "*", into = ":cache/forge", when = ["not online"] }]
copy = [{ from = "{home}", each = "*.db", into = ":cache/forge" }]
env = { FORGE = ":cache/forge" }
"""

# It does to the record of the store what pnpm does, and refuses a node_modules that names another store.
PNPM = """#!/bin/sh
store=${npm_config_store_dir:-${PNPM_HOME:-$HOME/.local/share/pnpm}/store}/v10 record=node_modules/.modules.yaml
case $1 in config) echo undefined; exit ;; run) cat $record; exit ;; esac
[ ! -e $record ] || grep -qF "$store" $record || exit 9
mkdir -p node_modules "$store" && printf "$FORMAT" "$store" > $record && exit ${2:-0}
"""


def install(box, name, text):
    (box.home / "bin").mkdir(exist_ok=True)
    (box.home / "bin" / name).write_text(text)
    (box.home / "bin" / name).chmod(0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"


@pytest.fixture
def forge(box):
    box.prepare("""
        cd; mkdir -p .config/sbx/tools .forge/kits/{a,b}
        echo kit > .forge/kits/a/file; echo first > .forge/index.db; echo private > .forge/login.db""")
    (box.home / ".config/sbx/tools/forge.toml").write_text(FORGE)
    return box.home / ".forge"


def test_what_the_user_has_is_linked_in_read_only(box, forge):
    before = snapshot(forge)
    assert box.sh("cat $FORGE/a/file; mkdir $FORGE/own; touch $FORGE/a/new").expect_failure().stdout == "kit\n"
    assert snapshot(forge) == before


@pytest.mark.once
def test_a_link_goes_with_its_target_or_its_condition(box, forge):
    box.sh("mkdir $FORGE/own; ln -s own $FORGE/link; test -d $FORGE/b").expect(0)
    (forge / "kits/b").rmdir()
    assert box.sh("ls $FORGE").stdout.split() == ["a", "index.db", "link", "own"]
    assert box.sh("ls $FORGE", flags=["--net"]).stdout.split() == ["index.db", "link", "own"]


@pytest.mark.once
def test_a_copy_keeps_its_changes_until_the_original_changes(box, forge):
    box.sh("echo more >> $FORGE/index.db").expect(0)
    assert box.sh("cat $FORGE/index.db").stdout == "first\nmore\n" and (forge / "index.db").read_text() == "first\n"
    (forge / "index.db").write_text("second\n")
    assert box.sh("cat $FORGE/index.db").stdout == "second\n"


@pytest.mark.once
def test_only_what_the_command_may_read_is_copied(box, forge):
    (forge / "index-key.db").symlink_to(box.home / ".ssh/key")
    (forge / "index-process.db").symlink_to(f"/proc/{os.getpid()}/environ")
    assert box.sh("cd $FORGE; ls *.db").stdout == "index.db\n"
    assert box.sh("cat $FORGE/login.db", flags=["--read", forge / "login.db"]).stdout == "private\n"


@pytest.mark.parametrize("profile", ["workspace-write", "read-only"])
def test_the_runtime_folder_is_the_sandboxs_own(box, profile):
    text = f'stat -c %a "$XDG_RUNTIME_DIR"; sbx run -p {profile} -c \'touch "$XDG_RUNTIME_DIR/new"\''
    before = snapshot(box.outside)
    assert box.sh(text, flags=["-p", profile], env={"XDG_RUNTIME_DIR": box.outside}).expect(0).stdout == "700\n"
    assert snapshot(box.outside) == before


@pytest.mark.once
def test_the_runtime_folder_stays_for_a_socket_that_is_allowed(box):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(box.outside / "bus"))
        server.listen()
        box.py("socket.socket(socket.AF_UNIX).connect(os.environ['XDG_RUNTIME_DIR'] + '/bus')",
               flags=["--allow-socket", box.outside / "bus"], env={"XDG_RUNTIME_DIR": box.outside}).expect(0)


@pytest.mark.once
def test_what_go_installs_is_on_the_path_but_replaces_nothing(box):
    install(box, "go", '#!/bin/sh\nmkdir -p "$GOPATH/bin"; cp /bin/echo "$GOPATH/bin/$2"\n')
    assert box.sh("go install made; go install true; made it; env true shadowed").expect(0).stdout == "it\n"
    assert box.sh('sbx run -- printenv PATH; echo "$PATH"').expect(0).stdout.count("/go/bin") == 2


@pytest.mark.once
@pytest.mark.parametrize("record", ["a: 1\\nstoreDir: %s\\n", '{\\n  "storeDir": "%s",\\n  "a": 1\\n}'],
                         ids=["yaml", "json"])
@pytest.mark.parametrize("made_outside", [True, False])
def test_node_modules_works_with_pnpm_inside_and_outside(box, record, made_outside):
    install(box, "pnpm", PNPM)
    box.env |= {"FORMAT": record, "PNPM_HOME": box.home / "a & b|c"}
    if made_outside:
        box.prepare("pnpm install")
    box.sh("pnpm install; pnpm add 3").expect(3)
    assert f"{box.home}/a & b|c/store/v10" in box.sh("pnpm run").expect(0).stdout
    assert os.listdir(box.workspace / "node_modules") == [".modules.yaml"]
    box.prepare("pnpm install")


@pytest.mark.once
def test_a_profile_can_point_a_variable_at_a_new_folder_in_the_cache(box):
    box.sh('touch "$STATE/kept"', flags=box.profile('extends = "dev"\nenv.set.STATE = ":cache/mine/state"')).expect(0)
    assert len(list(box.home.glob(".cache/sbx/*/mine/state/kept"))) == 1
