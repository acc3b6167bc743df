"""Which exports this sparklog can open. docs/export.md describes the format."""

from importlib.util import find_spec

from sparklog.errors import SparklogError

FORMAT = 2


def check_format(found: str, where: str) -> int:
    if not found.isdigit() or not 1 <= int(found) <= FORMAT:
        raise SparklogError(f"{where} has format {found}, and this sparklog knows format {FORMAT}. Upgrade sparklog.")
    return int(found)


def check_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise SparklogError("An export needs pyarrow. Install sparklog with its [export] extra.")
