"""The rules about what may import what."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each imports only from those before it.
LAYERS = [
    "errors",
    "telemetry",
    "storage",
    "images",
    "uen",
    "features",
    "stats",
    "diagnosis",
    "impact",
    "rendering",
    "reference",
    "recording",
    "__init__",  # the public names
    "reporting",
    "monitoring",
    "console",
    "backtest",
    "pipeline",
    "cli",
    "__main__",
]
# All that is used of others' private names, by file. test_processes.py tries the first; only
# CUDA reaches the rest: test_float32.py.
NAMED_TUPLE_MEMBERS = ("_asdict", "_fields", "_make", "_replace")  # public, despite their look
PRIVATE_USES = [
    "recording/session.py: _register_atexit",
    "uen/float32.py: _convolution",
    "uen/float32.py: _python_dispatch",
]


def imports():
    """(file, its layer, a name that it imports), including imports within functions."""
    for path in sorted((ROOT / "driftguard").rglob("*.py")):
        file = path.relative_to(ROOT / "driftguard")
        layer = file.parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((file.as_posix(), layer, prefix + alias.name) for alias in node.names)


def loaded_by(program):
    """The top-level packages that a fresh interpreter holds after the program."""
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    done = subprocess.run(
        [sys.executable, "-c", f"{listing}\n{program}"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[:2000]
    packages = {name.partition(".")[0] for name in done.stderr.split()}
    assert "driftguard" in packages
    return packages


def test_imports_go_in_one_direction():
    wrong = []
    for file, layer, name in imports():
        package, target, *_ = *name.split("."), None
        if package == "driftguard":
            target = target if target in LAYERS else "__init__"
            if LAYERS.index(target) > LAYERS.index(layer):
                wrong.append(f"{file} imports {name}")
    assert wrong == []


def test_every_package_that_is_imported_is_declared():
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [group for name, group in project["optional-dependencies"].items() if name != "dev"]
    declared = {plain(line) for group in (project["dependencies"], *extras) for line in group}
    imported = {name.partition(".")[0] for _, _, name in imports()}
    providers = packages_distributions()
    assert [
        package
        for package in sorted(imported - {"driftguard", *sys.stdlib_module_names})
        if not declared & {*map(plain, providers.get(package, [package]))}
    ] == []


def test_scoring_needs_neither_prefect_nor_evidently():
    ours = [entry for entry in imports() if entry[1] in LAYERS[: LAYERS.index("__init__")]]
    assert [entry for entry in ours if entry[2].startswith(("prefect", "evidently"))] == []
    modules = {file.removesuffix(".py").replace("/", ".") for file, _, _ in ours}
    loaded = loaded_by("\n".join(f"import driftguard.{module}" for module in sorted(modules)))
    assert "torch" in loaded
    assert not loaded & {"prefect", "evidently"}


@pytest.mark.parametrize(
    "program",
    [
        "import driftguard",
        "from driftguard.cli.main import main; sys.argv[1:] = ['--help']; main()",
    ],
    ids=["import", "help"],
)
def test_starting_up_loads_nothing_heavy(program):
    assert not loaded_by(program) & {"torch", "prefect", "evidently", "pandas"}


def test_no_module_uses_the_private_members_of_another():
    foreign = []
    for path in sorted((ROOT / "driftguard").rglob("*.py")):
        text = path.read_text()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Attribute) and re.fullmatch(r"_[a-z]\w*[^_]", node.attr):
                is_own = re.search(rf"(def |self\.|^ +){node.attr}\b", text, re.MULTILINE)
                if not is_own and node.attr not in NAMED_TUPLE_MEMBERS:
                    foreign.append(
                        f"{path.relative_to(ROOT / 'driftguard').as_posix()}: {node.attr}"
                    )
    for file, _, name in imports():
        foreign += [f"{file}: {part}" for part in name.split(".") if re.match("_[^_]", part)]
    assert foreign == PRIVATE_USES


def test_no_modules_import_each_other_in_a_circle():
    graph = {}
    for file, _, name in imports():
        module = "driftguard." + file.removesuffix(".py").replace("/", ".")
        graph.setdefault(module, set()).update({name, name.rpartition(".")[0]})
    assert "driftguard.reference.result" in TopologicalSorter(graph).static_order()
