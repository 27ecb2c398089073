import pytest

_ON_DDS = ("tests/go2/", "tests/own_robot/test_ros.py", "tests/test_docs.py::test_a_pages_commands_run[go2")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In a parallel run a file's tests stay together for their fixtures, and one process has all DDS traffic."""
    for item in items:
        group = "dds" if item.nodeid.startswith(_ON_DDS) else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
