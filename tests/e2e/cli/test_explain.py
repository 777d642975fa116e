"""`sbx explain` and `sbx why`."""

import shlex
import socket

import pytest


def test_explain_fits_a_screen_and_names_each_rules_origin(box):
    flags = box.profile('extends = "workspace-write"\n[filesystem]\n"**/*.env" = "none"\n')
    text = box.sbx("explain", *flags, "--protect", "Makefile", env={"MY_TOKEN": "hunter2"}).expect(0).stdout
    assert len(text.splitlines()) <= 40
    words = " ".join(text.split())
    assert f"{box.workspace}/Makefile (--protect)" in words and "profile.toml:3)" in words
    assert "~/.ssh" in words and "MY_TOKEN" in words and "hunter2" not in words


def test_explain_lists_only_the_rule_that_wins_on_a_path(box):
    explained = box.sbx("explain", "--json", "--read", ".").expect(0).json()
    assert (explained["version"], explained["backend"]) == (1, box.backend)
    rules = [(rule["access"], rule["origin"]) for rule in explained["rules"] if rule["path"] == str(box.workspace)]
    assert rules == [("read", "--read")]
    assert explained["guarantees"] and all(guarantee["enforced"] for guarantee in explained["guarantees"])


def test_explain_shows_what_a_run_would_be_refused_for(box):
    explained = box.sbx("explain", "--json", "--no-supervisor").expect(0).json()
    unheld = [guarantee["name"] for guarantee in explained["guarantees"] if not guarantee["enforced"]]
    assert "protected paths" in unheld
    assert "protected paths" in box.run("true", flags=["--no-supervisor"]).expect(125).stderr


def test_inside_a_sandbox_both_answer_for_that_sandbox(box):
    flags = ["--write", box.outside, "--protect", "README"]
    box.run("sbx", "why", "write", "../outside/file", flags=flags).expect(0)
    box.run("sbx", "why", "--write", "README", "write", "README", flags=flags).expect(1)
    box.sh("cd src; sbx why write ../README", flags=flags).expect(1)
    explained = box.run("sbx", "explain", "--json", flags=flags).expect(0).json()
    assert {"path": str(box.outside), "access": "write", "origin": "--write"} in explained["rules"]
    assert explained["backend"] == box.backend
    box.run("sbx", "explain", "--net", flags=flags).expect(125)


@pytest.mark.once
def test_names_stay_text(box):
    name = b"a\x1b[2J\n\xff"
    for words in (["explain", "--deny", name], ["why", "read", name]):
        assert "\x1b" not in box.sbx(*words).expect(0).stdout
        assert box.sbx(words[0], "--json", *words[1:]).expect(0).json()["version"] == 1


@pytest.mark.parametrize("path", ["../outside/file", "../outside/new", "../outside/.envrc", ".mcp.json", ".git/index",
                                  ".git/hooks/new", "../home/.ssh/key"])
def test_the_flags_that_why_suggests_allow_the_write(box, path):
    box.sh(f": >> {path}").expect_failure()
    flags = shlex.split(box.sbx("why", "--json", "write", path).expect(1).json()["allow_with"])
    box.sbx("why", *flags, "write", path).expect(0)
    box.sh(f": >> {path}", flags=flags).expect(0)


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX], ids=["loopback", "unix"])
def test_why_connect_agrees_with_a_run(box, family):
    with socket.socket(family) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(box.outside / "s"))
        server.listen()
        address = server.getsockname()
        target = address if family == socket.AF_UNIX else f"localhost:{address[1]}"
        connect = f"socket.socket({int(family)}).connect({address!r})"
        flags = shlex.split(box.sbx("why", "--json", "connect", target).expect(1).json()["allow_with"])
        box.py(connect).expect_failure()
        box.sbx("why", *flags, "connect", target).expect(0)
        box.py(connect, flags=flags).expect(0)


@pytest.mark.once
@pytest.mark.parametrize("target, status", [("a.test", 0), ("https://u@A.test./x", 0), ("a.test:22", 1), ("b.test", 1)])
def test_why_connect_follows_the_domain_lists(box, target, status):
    box.sbx("why", "--allow-domain", "a.test:443", "connect", target).expect(status)


@pytest.mark.once
@pytest.mark.parametrize("words", [[], ["read"], ["run", "x"], ["read", ""], ["read", "a", "b"], ["connect", "a b"]])
def test_why_refuses_a_bad_question(box, words):
    assert box.sbx("why", *words).expect(125).stdout == ""
