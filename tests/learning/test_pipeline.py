import json
import os
import signal

import pytest

from xnav import Navigator, Robot
from xnav.cli.main import main
from xnav.learning import ppo
from xnav.learning.expert import Expert


def test_one_command_makes_the_general_policy_and_goes_on_after_a_stop(tmp_path, monkeypatch, capsys):
    sizes = ["agent.max_iterations=2", "agent.num_steps_per_env=4", "student.network.layers=1"]
    sizes += ["student.wayfinder_iterations=1", "student.dagger_iterations=1"]
    words = ["pipeline", f"--log_dir={tmp_path}", "--num_envs=3", "--device=cpu", "physics=mujoco", *sizes]
    iterations = ppo.ExpertTrainer.iterations

    def interrupted(*arguments):
        os.kill(os.getpid(), signal.SIGTERM)
        yield from iterations(*arguments)

    def crashed(*arguments):
        raise SystemError

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr(ppo.ExpertTrainer, "iterations", crashed)
        main([*words, "--seed=2"])
    assert json.loads((tmp_path / "pipeline.json").read_text())["seed"] == 2
    with monkeypatch.context() as patch:
        patch.setattr(ppo.ExpertTrainer, "iterations", interrupted)
        assert main(words) == 128 + signal.SIGTERM
    assert main([*words, "--seed=1"]) == 1 and "was begun with seed 0" in capsys.readouterr().err
    assert main(words) == 0
    assert sorted(path.name for path in tmp_path.glob("Nav-Quad-Small/*/*.pt")) == ["model_1.pt", "model_2.pt"]
    (large,) = map(Expert.load, tmp_path.glob("Nav-Quad-Large/*/*.pt"))
    assert large.content["iteration"] == 1
    assert [stage["steps"] for stage in large.content["history"]] == [12, 12, 12]  # two runs of the small expert's
    assert len(json.loads((tmp_path / "pipeline.json").read_text())["done"]) == 5
    (tmp_path / "general.onnx").unlink()
    assert main(words) == 0
    assert len(Navigator(Robot.wheeled(0.5, 0.4), tmp_path / "general.onnx").policy.manifest.training_ranges) == 3
