# The tests of `ml` run on machines that have none of the application's libraries.
from importlib.util import find_spec

pytest_plugins = ["tests.fixtures"] if find_spec("fastapi") else []
