"""Where the namespace path replaces files, the command still finds what it finds on the Landlock path."""

import os

import pytest


def test_a_dangling_link_in_the_place_of_credentials_costs_no_wall(box):
    (box.home / ".aws").symlink_to(box.top / "absent/aws")
    assert box.sh("echo $SBX_SANDBOX", flags=["--read", "~"]).expect(0).stdout == f"{box.backend}\n"


@pytest.mark.parametrize("link, target, path", [("config", "dot/config", "config"), ("more", "dot", "more/config")])
def test_a_grant_through_a_link_in_a_hidden_folder(box, link, target, path):
    box.prepare(f"mkdir ~/dot; echo settings > ~/dot/config; ln -s ~/{target} ~/.ssh/{link}")
    text = f"cat ~/.ssh/{path} ~/.ssh/key"
    assert box.sh(text, flags=["--read", f"~/.ssh/{path}"]).expect_failure().stdout == "settings\n"
    assert box.sh(text).expect_failure().stdout == ""


@pytest.mark.backend("namespace")
def test_a_file_whose_owner_a_tool_checks_is_the_users(box):
    file, as_user = "/etc/passwd", []
    if os.geteuid() == 0:
        file, as_user = box.outside / "file", ["unshare", "--map-user=1000", "--map-group=1000"]
        os.chown(file, 1, 1)

    def look(*flags):
        text = f"test -O {file} && echo own; chmod u+w {file} && echo changed; cksum {file}"
        return box.call(*as_user, "sbx", "run", *flags, "-c", text).stdout
    content = box.prepare(f"mkdir -p ~/.config/sbx/tools; cksum {file}").stdout
    assert look() == content
    (box.home / ".config/sbx/tools/forge.toml").write_text(f'owner_checked = ["{file}*"]')
    assert look() == "own\n" + content
    assert content not in look("--deny", file)
