"""Connected components of a graph."""

from collections.abc import Iterable


def find_components(nodes: Iterable[str], edges: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Return the components, each sorted. The order of `nodes` and `edges` has no effect."""
    components = {node: [node] for node in nodes}
    for first, second in edges:
        if components[first] is not components[second]:
            smaller, larger = sorted((components[first], components[second]), key=len)
            larger += smaller
            components |= dict.fromkeys(smaller, larger)
    return sorted(sorted(members) for node, members in components.items() if members[0] == node)
