"""constraints.txt and envs/ agree with pyproject.toml."""

import tomllib
from itertools import chain
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]


def parse_requirements(*groups):
    requirements = [Requirement(line) for line in chain(*groups) if not line.startswith("#")]
    return [requirement for requirement in requirements if requirement.name != "rewild"]


def parse_runtime_requirements():
    extras = (lines for name, lines in EXTRAS.items() if name != "dev")
    return parse_requirements(PYPROJECT["project"]["dependencies"], *extras)


def read_locked_versions(requirement):
    """Return the pins of `requirement` on the platforms that its marker names, or on all."""
    pins = parse_requirements((ROOT / "constraints.txt").read_text().splitlines())
    return [
        Version(str(pin.specifier).removeprefix("=="))
        for pin in pins
        if pin.name == canonicalize_name(requirement.name)
        and (None in (requirement.marker, pin.marker) or pin.marker == requirement.marker)
    ]


def is_locked(requirement):
    versions = read_locked_versions(requirement)
    return bool(versions) and all(version in requirement.specifier for version in versions)


def test_lock_file_satisfies_every_requirement():
    requirements = parse_runtime_requirements() + parse_requirements(
        EXTRAS["dev"], PYPROJECT["tool"]["uv"]["constraint-dependencies"]
    )

    unlocked = [str(requirement) for requirement in requirements if not is_locked(requirement)]

    assert not unlocked, "constraints.txt is outdated. Run: make lock"


def test_every_runtime_requirement_has_a_lower_bound():
    unbounded = [
        requirement.name
        for requirement in parse_runtime_requirements()
        if not any(specifier.operator == ">=" for specifier in requirement.specifier)
    ]

    assert not unbounded


@pytest.mark.parametrize("path", sorted(ROOT.glob("envs/*.yaml")), ids=lambda path: path.stem)
def test_conda_environment_has_the_bounds_of_pyproject(path):
    pip_section = yaml.safe_load(path.read_text())["dependencies"][-1]["pip"]

    assert set(parse_requirements(pip_section)) <= set(parse_runtime_requirements())


@pytest.mark.parametrize(
    ("python_version", "sys_platform", "platform_machine", "platform_version", "has_wheel"),
    [
        ("3.13", "linux", "x86_64", "#1 SMP", True),
        ("3.14", "linux", "x86_64", "#1 SMP", False),
        ("3.11", "linux", "aarch64", "#1 SMP", False),
        ("3.11", "darwin", "arm64", "Darwin Kernel Version 23.6.0: Mon Jul 29", False),
        ("3.11", "darwin", "arm64", "Darwin Kernel Version 24.1.0: Thu Oct 10", True),
    ],
)
def test_dev_extra_requires_opensim_only_where_it_has_a_wheel(
    python_version, sys_platform, platform_machine, platform_version, has_wheel
):
    (requirement,) = (Requirement(line) for line in EXTRAS["dev"] if "opensim" in line)
    environment = {
        "python_version": python_version,
        "sys_platform": sys_platform,
        "platform_machine": platform_machine,
        "platform_version": platform_version,
    }

    assert requirement.marker.evaluate(environment) == has_wheel
