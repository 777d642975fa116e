"""What a running sandbox can do once `sbx allow` has changed its policy."""

import os
import shlex
import socket
import subprocess

import pytest
from harness import snapshot, wait_until

pytestmark = pytest.mark.host("no-userns", "plain", "no-landlock")


class Running:
    """A confined shell that runs one line at a time."""

    def __init__(self, box, flags=(), hooked=False):
        loop = 'while read -r line; do eval "$line" < /dev/null > /dev/null; echo $?; done'
        hook = f'eval "$(sbx-shell init {shlex.join(map(str, flags))})"\n'
        argv = ["bash", "-c", hook + loop] if hooked else ["sbx", "run", *flags, "--", "bash", "-c", loop]
        self._box, self._process = box, box.start(*argv, stdin=subprocess.PIPE)
        assert self.can("true")

    def can(self, line):
        print(line, file=self._process.stdin, flush=True)
        return self._process.stdout.readline() == "0\n"

    def end(self):
        return self._box.finish(self._process, "").expect(0)


@pytest.mark.parametrize("hooked", [False, True])
def test_a_write_grant_holds_until_it_is_revoked_and_is_kept_for_undo(box, hooked):
    shell = Running(box, hooked=hooked)
    assert shell.can("echo begun > begun; cd $OUTSIDE") and not shell.can("touch new")
    assert "But" not in box.sbx("allow", "--write", box.outside).expect(0).stdout
    assert shell.can("echo more >> file && chmod 600 file && mkdir -p a/b && ln -s x a/link && rmdir folder")
    assert shell.can(f"cp -a {box.workspace}/src a && mv {box.workspace}/README a && test -w $OUTSIDE/a/README")
    assert not shell.can("touch ../beside") and not shell.can("touch .envrc")
    box.sbx("allow", "--revoke", "--write", box.outside).expect(0)
    granted = snapshot(box.outside)
    assert not any(map(shell.can, ["touch new", "echo >> file", "rm file", "chmod 644 file"]))
    assert snapshot(box.outside) == granted and (box.outside / "a/src/main.c").exists()
    shell.end()
    wait_until(lambda: not box.running(), "the deputies to end")
    box.sbx("undo").expect(0)
    assert sorted(os.listdir(box.outside)) == ["file", "folder"] and (box.outside / "file").read_text() == "outside\n"
    assert (box.workspace / "README").exists()


def test_a_root_that_is_missing_can_be_made(box):
    shell = Running(box)
    box.sbx("allow", "--write", box.outside / "way/root", "--write", box.outside / "lone").expect(0)
    assert shell.can("mkdir -p $OUTSIDE/way/root/inner && echo x > $OUTSIDE/lone")
    assert not shell.can("mkdir $OUTSIDE/way/beside") and (box.outside / "way/root/inner").is_dir()


def test_a_file_too_large_to_copy_is_kept_when_it_is_deleted(box):
    (box.outside / "large").write_text(8192 * "x")
    shell = Running(box, box.profile('extends = "workspace-write"\n[undo]\nmax_file = "1KiB"'))
    box.sbx("allow", "--write", box.outside).expect(0)
    assert shell.can("rm $OUTSIDE/large") and shell.end().stderr == ""
    box.sbx("undo").expect(0)
    assert (box.outside / "large").read_text() == 8192 * "x"


def test_git_works_in_a_folder_of_the_home_that_is_granted_later(box):
    (box.home / "other").mkdir()
    shell = Running(box, ["--ask", "live", "--git", "commit"])
    box.sbx("allow", "--write", box.home / "other").expect(0)
    assert shell.can("cd ~/other && git init -q new && cd new && echo x > f && git add f && git commit -qm made")
    assert not shell.can("git config core.fsmonitor evil")
    assert "made" in box.call("git", "-C", box.home / "other/new", "log").stdout


@pytest.mark.parametrize("flags", [[], ["--trace"]])
def test_a_read_grant_holds_where_opens_are_trapped_and_else_sbx_says_so(box, flags):
    (box.home / "notes").write_text("notes\n")
    shell = Running(box, flags)
    assert not shell.can("cat ~/notes")
    said = box.sbx("allow", "--read", box.home / "notes").expect(0).stdout
    is_trapped = bool(flags) or not box.host.abi
    assert shell.can("cat ~/notes") == is_trapped and ("cannot be read" in said) != is_trapped
    box.sbx("allow", "--revoke", "--read", box.home / "notes").expect(0)
    assert not shell.can("cat ~/notes")


def test_a_path_that_an_empty_root_leaves_out_appears(box):
    profile = box.profile('extends = "bare"\n[filesystem]\n":system" = "read"\n":workspace" = "write"')
    shell = Running(box, [*profile, "--trace"])
    assert not shell.can("cat $OUTSIDE/file")
    box.sbx("allow", "--write", box.outside).expect(0)
    assert shell.can("cp $OUTSIDE/file $OUTSIDE/copy") and (box.outside / "copy").read_text() == "outside\n"


def test_a_port_can_be_reached_unless_sbx_says_otherwise(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        shell, connect = Running(box), f"(: <> /dev/tcp/127.0.0.1/{port})"
        assert not shell.can(connect)
        said = box.sbx("allow", "--allow-port", port).expect(0).stdout
        has_own_network = box.backend == "namespace"
        assert shell.can(connect) != has_own_network and ("network namespace" in said) == has_own_network
        box.sbx("allow", "--revoke", "--allow-port", port).expect(0)
        assert not shell.can(connect)
