"""Hashes of settings and code, for the rerun causes that Snakemake does not detect."""

import ast
import hashlib
import json
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

_SOURCE = Path(__file__).parents[2]
_ROOT_PACKAGE = "rewild"
_DATA_SUFFIXES = (".onnx", ".html", ".js")
# At least two levels below the root, which excludes logger names such as "rewild.progress".
_DOTTED_REFERENCE = re.compile(r"rewild(\.\w+){2,}(:\w+)?")
_ALL_NAMES = "*"


def compute_digest(content: Any) -> str:
    """Hash `content` as JSON. Only a `Path`'s last name counts, so moving it reruns nothing."""
    text = json.dumps(content, sort_keys=True, default=lambda path: path.name)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def get_size_and_mtime(path: Path) -> tuple[int, int]:
    """Unlike Snakemake's comparison of times, this also detects a replacement by an older file."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class _Import(NamedTuple):
    module: str
    name: str | None = _ALL_NAMES  # None if the module is only executed, as a parent package is


class _ParsedModule(NamedTuple):
    content_hash: str
    imports: set[_Import]
    is_package: bool
    bound_names: set[str]
    lazy_exports: dict[str, _Import]  # of a package, by exported name


@cache
def compute_code_hash(module: str, source: Path = _SOURCE) -> str:
    """Hash `module`, the rewild modules that it imports transitively, and their data files.

    A string "rewild.x.y" or "rewild.x.y:Name" counts as an import, except in a package's
    `__init__.py`: a lazy export counts only for the modules that import that name.
    Raises `ModuleNotFoundError` if a module is not in the directory `source`.
    """
    hashes, visited, pending = {}, set(), {_Import(module)}
    while pending:
        visited.add(current := pending.pop())
        parsed = _parse_module(current.module, source)
        pending |= (parsed.imports | _resolve_package_name(current, source)) - visited
        if current.module != _ROOT_PACKAGE:  # a new version number must not rerun every job
            hashes[current.module] = parsed.content_hash
    return compute_digest(hashes)


def _resolve_package_name(imported: _Import, source: Path) -> set[_Import]:
    """Return the submodule or lazy exports that a name imported from a package refers to."""
    package, name = _parse_module(imported.module, source), imported.name
    if name is None or not package.is_package:
        return set()
    if name == _ALL_NAMES:
        return set(package.lazy_exports.values())
    if name in package.lazy_exports:
        return {package.lazy_exports[name]}
    submodule = f"{imported.module}.{name}"
    is_attribute = name in package.bound_names and _find_module(submodule, source) is None
    return set() if is_attribute else {_Import(submodule)}


def _find_module(module: str, source: Path) -> Path | None:
    stem = source.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)


@cache
def _parse_module(module: str, source: Path) -> _ParsedModule:
    if (path := _find_module(module, source)) is None:
        raise ModuleNotFoundError(f"Cannot hash {module}: it is not in {source}.", name=module)
    is_package, parent = path.name == "__init__.py", module.rpartition(".")[0]
    package = module if is_package else parent
    tree = ast.parse(path.read_bytes())
    imports = {_Import(parent, None)} if parent else set()
    bound_names, lazy_exports = set[str](), dict[str, _Import]()
    data_files = {path.with_suffix(suffix) for suffix in _DATA_SUFFIXES}
    # ast.walk has queued a node's children when it yields the node, so pruning needs its own stack.
    nodes: list[ast.AST] = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.Expr(value=ast.Constant() as docstring):
                docstring.value = ""  # like a comment, it changes no result
            case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                for statement in node.body:
                    lazy_exports |= _list_imports(statement, package)
                node.body = [ast.Pass()]
            case ast.Import() | ast.ImportFrom():
                imports.update(imported for _, imported in _list_imports(node, package))
                bound_names.update(alias.asname or alias.name for alias in node.names)
            case ast.Dict() if is_package:
                lazy_exports |= _list_table_entries(node)
            case ast.Constant(value=str(text)) if text.endswith(_DATA_SUFFIXES):
                data_files.add(path.parent / text)
            case ast.Constant(value=str(text)) if _DOTTED_REFERENCE.fullmatch(text):
                imports.update([] if is_package else [_Import(*text.split(":"))])
            case ast.Name(id=name) | ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                bound_names.add(name)
        nodes += ast.iter_child_nodes(node)
    content = hashlib.sha256(ast.unparse(tree).encode())
    for data_file in sorted(data_files.intersection(path.parent.iterdir())):
        content.update(data_file.read_bytes())
    return _ParsedModule(content.hexdigest(), imports, is_package, bound_names, lazy_exports)


def _list_imports(node: ast.AST, package: str) -> list[tuple[str, _Import]]:
    """Return the local name and the origin of everything that `node` imports from rewild."""
    imports = []
    if isinstance(node, ast.Import):
        imports = [(alias.asname or alias.name, _Import(alias.name)) for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        imports = [(a.asname or a.name, _Import(module, a.name)) for a in node.names]
    return [pair for pair in imports if pair[1].module.partition(".")[0] == _ROOT_PACKAGE]


def _list_table_entries(table: ast.Dict) -> list[tuple[str, _Import]]:
    """Return the entries of a table such as {"read_camera": "rewild.x.y"}."""
    entries = []
    for entry in zip(table.keys, table.values, strict=True):
        match entry:
            case ast.Constant(value=str(name)), ast.Constant(value=str(target)):
                module, _, attribute = target.partition(":")
                if module.startswith(f"{_ROOT_PACKAGE}."):
                    entries.append((name, _Import(module, attribute or name)))
    return entries
