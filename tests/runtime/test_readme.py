"""The README's and the runtime pages' Python runs where only the base install's packages exist."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BASE = ("numpy", "onnxruntime", "yaml", "pydantic", "pydantic_core", "annotated_types")
BASE += ("typing_extensions", "typing_inspection", "PIL")


@pytest.mark.parametrize("page", ["README.md", "docs/runtime.md", "docs/image-goals.md"])
def test_the_example_needs_no_torch(tmp_path, page):
    libraries = Path(find_spec("PIL").origin).parents[1] / "pillow.libs"
    (tmp_path / libraries.name).symlink_to(libraries)
    for name in BASE:
        spec = find_spec(name)
        source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        (tmp_path / source.name).symlink_to(source)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    result = "isinstance(action, Action)" if "ImageNavigator" in example else "command.twist.forward > 0"
    check = f"\nimport importlib.util\nassert not importlib.util.find_spec('torch') and {result}"
    environment = {"PYTHONPATH": f"{tmp_path}:{ROOT / 'source'}"}
    assert subprocess.run([sys.executable, "-S", "-c", example + check], env=environment, check=False).returncode == 0
