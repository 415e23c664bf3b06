import pytest

from rewild.workflow.fingerprints import compute_code_hash

STAGE = "stages/one/job.py"
FILES = {
    "__init__.py": '__version__ = "1"\n_EXPORTS = {"read": "rewild.library.unused"}\n',
    "stages/__init__.py": "",
    "stages/one/__init__.py": '_EXPORTS = {"run": "rewild.library.unused"}\n',
    STAGE: '"""A stage."""\nfrom rewild.library import helper\n',
    "stages/one/sibling.py": "from rewild.library.deep import g\n",
    "library/__init__.py": '_EXPORTS = {"g": "rewild.library.deep", "h": "rewild.library.unused"}',
    "library/helper.py": "def f():\n    from rewild.library.deep import g\n",
    "library/deep.py": 'g = "page.html"\n',
    "library/deep.onnx": "weights",
    "library/page.html": "page",
    "library/unused.py": "h = read = run = 1\n",
}
DEEP_EDIT = {"library/deep.py": "g = 2\n"}


def compute_stage_hash(directory, files):
    for name, text in files.items():
        (path := directory / "rewild" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return compute_code_hash("rewild.stages.one.job", directory)


@pytest.fixture
def changes_hash(tmp_path):
    def compare_hashes(edit, files=FILES):
        before = compute_stage_hash(tmp_path / "before", files)
        return before != compute_stage_hash(tmp_path / "after", files | edit)

    return compare_hashes


@pytest.mark.parametrize(
    "edit",
    [
        DEEP_EDIT,
        {"library/deep.onnx": "retrained"},
        {"library/page.html": "restyled"},
        {"stages/__init__.py": "limit = 2\n"},
    ],
)
def test_code_and_data_that_a_stage_uses_change_its_hash(changes_hash, edit):
    assert changes_hash(edit)


@pytest.mark.parametrize(
    "edit",
    [
        {"library/deep.py": '# why\ng  =  "page.html"\n'},
        {STAGE: FILES[STAGE].replace("A stage", "Reworded")},
        {"library/unused.py": "h = read = run = 2\n"},
        {"__init__.py": FILES["__init__.py"].replace('"1"', '"2"')},
    ],
)
def test_comments_unused_lazy_exports_and_the_version_keep_the_hash(changes_hash, edit):
    assert not changes_hash(edit)


@pytest.mark.parametrize(
    "stage_source",
    [
        "import rewild.library.deep",
        "import rewild.library",
        "from . import sibling",
        "from .sibling import g",
        "from ...library.deep import g",
        "from rewild.library import g",
        'BACKENDS = {"deep": "rewild.library.deep"}',
        'BACKENDS = {"deep": Spec("rewild.library.deep:g")}',
        "if TYPE_CHECKING:\n    pass\nelse:\n    import rewild.library.deep",
    ],
)
def test_every_form_of_import_is_followed(changes_hash, stage_source):
    assert changes_hash(DEEP_EDIT, FILES | {STAGE: stage_source})


def test_imports_of_a_parent_package_are_followed(changes_hash):
    files = FILES | {STAGE: "", "stages/one/__init__.py": "from .sibling import g"}

    assert changes_hash(DEEP_EDIT, files)


def test_a_lazy_export_declared_for_type_checkers_is_followed(changes_hash):
    package = "if TYPE_CHECKING:\n    from .deep import g"
    files = FILES | {STAGE: "from rewild.library import g", "library/__init__.py": package}

    assert changes_hash(DEEP_EDIT, files)


@pytest.mark.parametrize(
    "stage_source",
    [
        "if TYPE_CHECKING:\n    from rewild.library.deep import g",
        "if typing.TYPE_CHECKING:\n    import rewild.library.deep",
        "from rewild.library import h",
        "from rewild import __version__",
        'logger = getLogger("rewild.progress")',
    ],
)
def test_a_module_that_the_stage_never_executes_is_not_followed(changes_hash, stage_source):
    assert not changes_hash(DEEP_EDIT, FILES | {STAGE: stage_source})


@pytest.mark.parametrize(
    "stage_source",
    [
        "import rewild.library.missing",
        "from rewild.library import missing",
        'BACKEND = "rewild.library.missing:Model"',
    ],
)
def test_a_missing_module_is_an_error(tmp_path, stage_source):
    with pytest.raises(ModuleNotFoundError, match=r"rewild\.library\.missing"):
        compute_stage_hash(tmp_path, FILES | {STAGE: stage_source})
