"""A plan's filters and joins, in words that are the same in each run of one query."""

import re
from collections.abc import Iterator

from sparklog.masking import mask
from sparklog.model.application import Feature
from sparklog.model.datasets import Access
from sparklog.model.names import data_folder
from sparklog.plans.expressions import conjuncts, parse_filter, printed
from sparklog.plans.reading import ByNode
from sparklog.plans.syntax import split
from sparklog.plans.tree import Node, nodes, plain_name

_IDS = re.compile(r", \[id=#?\d+\]|#\d+L?")
# The optimiser adds these.
_NOT_THE_USERS = re.compile(r"isnotnull\(|true$|.*(?:dynamicpruning|might_contain)")
_WRAPPER = re.compile(r"WholeStageCodegen|InputAdapter|\w*ToRow")
_JOIN_TYPE = re.compile(r"Inner|Cross|(?:Left|Right|Full)(?:Outer|Semi|Anti|Single)|ExistenceJoin")


def filters_in(root: Node, by_node: ByNode) -> Iterator[Feature]:
    for node, _ in nodes(root):
        texts = [node.simpleString.partition(" ")[2]] * plain_name(node.nodeName).startswith("Filter")
        reads = _reads(_below_wrappers(node.children[0]) if texts and node.children else node, by_node)
        if not texts:
            # A database applies these itself, so no Filter repeats them.
            pushed = re.search(r"PushedFilters: \[(.*?)(?:\], \w+: |\.\.\., \w+: )", node.simpleString)
            texts = [each.filter or "" for each in reads[:1]]
            texts += [re.sub(r"(^|, )\*", r"\1", pushed[1])] if pushed and "JDBC" in node.nodeName else []
        subject = next((each.table or data_folder(each.path or "") for each in reads), "")
        # Masked as a whole: one term alone may lack the key that tells a secret.
        terms = (term for text in texts for term in conjuncts(parse_filter(mask(text))))
        words = (_IDS.sub("", printed(term)) for term in terms)
        yield from (Feature("filter", subject, each) for each in words if not _NOT_THE_USERS.match(each))


def joins_in(root: Node) -> Iterator[Feature]:
    """SortMergeJoin(skew=true) [user_id#1L], [id#7L], LeftOuter"""
    for node, _ in nodes(root):
        if re.search(r"\wJoin(?:\b|Exec)|CartesianProduct", node.nodeName):
            arguments = split(_IDS.sub("", node.simpleString.partition(" ")[2]))
            keys = [each[1:-1] for each in arguments if each.startswith("[")][-2:]
            kind = next((found[0] for each in arguments if (found := _JOIN_TYPE.match(each))), "Cross")
            yield Feature("join", " = ".join(keys) or "no keys", f"{node.nodeName.partition('(')[0]} {kind}")


def _below_wrappers(node: Node) -> Node:
    while _WRAPPER.match(node.nodeName) and node.children:
        node = node.children[0]
    return node


def _reads(node: Node, by_node: ByNode) -> list[Access]:
    said = by_node[id(node)][1] if id(node) in by_node else ()
    return [each for each in said if isinstance(each, Access) and each.kind == "read" and each.is_named]


def is_bookkeeping(by_node: ByNode) -> bool:
    """Whether the plan reads no dataset, as those of a table format's own records do not."""
    return not any(_reads(node, by_node) for node, _ in by_node.values())
