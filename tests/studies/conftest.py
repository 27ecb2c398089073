import json

import pytest

from xnav.cli.main import main


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    return tmp_path_factory.mktemp("cells")


@pytest.fixture
def study(tmp_path, logs, monkeypatch):
    """Runs a study at its quick size under more overrides, and returns its JSON. Episodes last at most 1 s."""
    monkeypatch.setattr("xnav.evaluation.trial.time_limit", lambda speed: 1.0)

    def run(name, *words):
        path = tmp_path / "results.json"
        assert (
            main(["study", name, "--quick", "--device", "cpu", "--json", str(path), "--log_dir", str(logs), *words])
            == 0
        )
        return json.loads(path.read_text())

    return run
