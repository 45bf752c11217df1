"""The manual is current, has no broken link, and names only commands and options that exist."""

import re
import runpy
import subprocess

import pytest

import processes

MANUAL = processes.CHECKOUT / "docs"
BESIDE_THE_MANUAL = [processes.CHECKOUT / name for name in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md")]


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(processes.CHECKOUT / "scripts" / "reference.py"))


def test_the_generated_pages_are_current(reference, tmp_path):
    reference["main"](tmp_path)
    for name in ("commands.md", "python.md", "macros.md"):
        assert (MANUAL / "reference" / name).read_text() == (tmp_path / name).read_text(), "Run `make docs`."


def test_the_site_builds_with_no_broken_link(tmp_path):
    command = [processes.program("mkdocs"), "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=processes.CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", BESIDE_THE_MANUAL, ids=lambda page: page.name)
def test_links_into_the_manual_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / path).is_file(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path).read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], path


def test_every_command_that_is_shown_has_the_options_that_it_is_shown_with(reference):
    commands, checked = reference["commands"](), 0
    for page in [*MANUAL.rglob("*.md"), *BESIDE_THE_MANUAL]:
        text = page.read_text().replace("\\\n", " ")
        for first, rest in re.findall(r"(?m)(?:^|`)lookback ([a-z]+)([^`\n#]*)", text):
            second = re.match(r"\s*(\w*)", rest)[1]
            names = [f"lookback {first} {second}", f"lookback {first} TASK", f"lookback {first}"]
            known = [name for name in names if name in commands]
            if not known:
                assert f"lookback {first}" in " ".join(commands), f"{page.name}: lookback {first}"
                continue
            options = {name for option in commands[known[0]].params for name in (*option.opts, *option.secondary_opts)}
            assert set(re.findall(r"--[a-z-]+", rest)) <= {*options, "--help"}, f"{page.name}: {first}{rest}"
            checked += 1
    assert checked > 100
