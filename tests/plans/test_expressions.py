from hypothesis import given
from hypothesis import strategies as st

from sparklog.plans.expressions import Alias, Call, Column, Literal, Opaque, parse_columns, parse_filter, printed


def only(text):
    [term] = parse_filter(text).arguments
    return term


def test_a_filter_reads_alike_from_catalyst_and_from_connectors():
    assert only("(dt#7 = 2024-05-01)") == Call("=", (Column("dt", "7"), Literal("2024-05-01")))
    assert (
        only("dt = '2024-05-01'") == only("EqualTo(dt,2024-05-01)") == Call("=", (Column("dt"), Literal("2024-05-01")))
    )


def test_a_list_of_columns_keeps_ids_and_commas_in_literals():
    assert parse_columns("id#1L, Paris, France AS city#2, ... 3 more fields") == [
        Column("id", "1L"),
        Alias(Literal("Paris, France"), Column("city", "2")),
        Opaque("... 3 more fields"),
    ]


words = st.sampled_from(
    ["(", ")", "[", "]", "dt#1", " = ", " IN ", " OR ", " AND ", "NOT ", ", ", "'", "x", "cast", " as "]
)


@given(st.lists(words, max_size=14).map("".join))
def test_any_text_is_parsed_and_can_be_printed(text):
    assert isinstance(printed(parse_filter(text)), str)
    assert len(parse_columns(text)) <= text.count(",") + 1
