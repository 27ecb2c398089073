import subprocess
import sys

import pytest

from xnav.cli import generate
from xnav.cli.main import main, verbs
from xnav.errors import XNavError


def raising(monkeypatch, error):
    def run(args):
        raise error

    monkeypatch.setattr(generate, "run", run)


@pytest.mark.parametrize("verb", verbs())
def test_help_imports_nothing_heavy(verb):
    code = f"import sys; from xnav.cli.main import main; main([{verb!r}, '--help']); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--headless" in output
    assert {"torch", "isaaclab", "warp", "mujoco", "scipy", "matplotlib"}.isdisjoint(output.splitlines()[-1].split())


def test_the_overview_lists_every_verb(capsys):
    assert main([]) == 0
    assert set(verbs()) <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize("words", [["fly"], ["generate", "--colour"], ["generate", "--count", "many"]])
def test_a_wrong_word_is_named_in_one_line(capsys, words):
    assert main(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words[-1] in line


def test_overrides_mix_with_options(monkeypatch):
    def add_arguments(parser):
        parser.add_argument("--seed")
        parser.add_argument("overrides", nargs="*")

    seen = []
    monkeypatch.setattr(generate, "add_arguments", add_arguments)
    monkeypatch.setattr(generate, "run", seen.append)
    assert main(["generate", "a=1", "--seed", "2", "b.c=3", "--headless", "d=4"]) == 0
    assert (seen[0].seed, seen[0].overrides) == ("2", ["a=1", "b.c=3", "d=4"])


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (XNavError("no such task"), "no such task"),
        (PermissionError(13, "Permission denied", "out.json"), "out.json: Permission denied"),
        (RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB.\nSee the documentation"), "--num_envs"),
        (RuntimeError("Failed to allocate 1024 bytes on device 'cuda:0'"), "--num_envs"),
        (ModuleNotFoundError(name="torch"), "[sim]"),
        (ModuleNotFoundError(name="ovphysx"), "[physx]"),
    ],
)
def test_a_fault_that_the_user_can_mend_is_one_line(monkeypatch, capsys, error, advice):
    raising(monkeypatch, error)
    assert main(["generate"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert advice in line


def test_a_bug_keeps_its_traceback(monkeypatch):
    raising(monkeypatch, RuntimeError("shapes differ"))
    with pytest.raises(RuntimeError, match="shapes differ"):
        main(["generate"])
