"""Hide the secrets that Spark leaves in statements, plans, errors and settings."""

import re
from collections.abc import Collection, Iterable, Iterator

from sparklog.masking.clauses import SECRET_WORD, Span, secret_spans

MASK = "***"
_IN_ADDRESSES = [
    # An object store has no port, so whatever follows its colon is a key.
    r"\b(?:s3[an]?|oss|cosn?|obs)://[^/\s:@]{0,128}:(\S{1,256})@",
    r"""://[^/\s:@]{0,128}:(?!\d+(?:[/?;]|['"]?[,)]))(\S{1,256})@""",
    r"\bhttps?://([^/\s:@]{16,256})@",
    r"jdbc:oracle:\w+:[^/\s@]{1,128}/(\S{1,256})@",
]
_IN_QUERY = rf"[?&;][\w.-]{{0,40}}?(?:{SECRET_WORD})[\w.-]{{0,100}}=(.+)"
# Secrets that are told by their own form, or by a program's option.
_BY_FORM = [
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-]+)",
    r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    r"\b(?:curl|wget)\b[^\n]{0,200}? (?:-u|--user)[ =][^\s:]{1,128}:(\S+)",
    r"\b(?:mysql\w*|beeline|sshpass)\b[^\n]{0,200}? -p ?(\S+)",
    # Services give their tokens a prefix.
    r"\b((?:sk-(?:proj|ant)-|[sr]k_(?:live|test)_|gh[oprsu]_|github_pat_|glpat-|xox[abeprs]-)[\w-]{8,}|dapi[0-9a-f]{32})",
    # A webhook's address is all that it takes to use it.
    r"\bhttps://[\w.-]{1,100}/(?:[\w-]{1,40}/){0,4}?(?:services(?=/T\w*/B)|(?:web)?hook(?:s|b2)?)/([^\s'\",;)]+)",
    # In a plan, a literal key stands as bytes: ExpressionImplUtils.aesEncrypt(cast(phone#1 as binary), 0x6875..., GCM
    r"aes(?:En|De)crypt\b[^\n]{0,2000}?\b0x([0-9A-F]{32,})",
]
_PAIRS = re.compile(r"\b(?:map|named_struct)\(")
_SECRET_PAIR = re.compile(rf"[(,] ?[\w.-]{{0,40}}?(?:{SECRET_WORD})[\w.-]{{0,40}}, (?!\w+[#(])([^,()]+)", re.I)
_PAIRS_CHARACTERS = 2000
_SUSPECT = re.compile(
    r"pass|pw|psw|secret|token|cred|auth|sig|jaas|cookie|密|key|@|identified|bearer|aes|defaultvalue|eyj| -[-up]"
    r"|hook|sk-|k_live|k_test|gh[oprsu]_|github_pat|glpat|xox|dapi"
)
# Shorter values are hidden elsewhere only between quotes, and longer ones even inside other words.
_DISTINCT_LENGTH, _UNIQUE_LENGTH = 4, 8
_QUOTED_WORD = re.compile(r"""(?<=['"`])[^\s'"`\\]+(?=\\*['"`])""")


class Secrets:
    """What is secret in one text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._spans: list[Span] = []
        if _SUSPECT.search(text.lower()):
            self._spans = sorted([*secret_spans(text), *_matches(text, _IN_ADDRESSES + _BY_FORM), *_in_maps(text)])
        self.values = list(dict.fromkeys(text[start:end] for start, end in self._spans))

    @property
    def spellings(self) -> list[str]:
        """The values, also as a plan would print them."""
        return [form for value in self.values for form in _forms(value)]

    def hidden(self, start: int = 0, end: int | None = None, also: Collection[str] = ()) -> str:
        """A stretch of the text, masked in the light of all of it, and of values that are known from elsewhere."""
        end = len(self._text) if end is None else min(end, len(self._text))
        spans = [*self._spans, *_repeats(self._text, start, end, [*self.values, *also])]
        return _replaced(self._text, spans, start, end)

    def without(self, known: Collection[str], end: int | None = None) -> str:
        """As `hidden`, but a known value counts only whole. Outside an error, its pieces are ordinary words."""
        text, end = self._text, len(self._text) if end is None else min(end, len(self._text))
        spans = [*self._spans, *_repeats(text, 0, end, self.values), *_places(text, 0, end, known)]
        return _replaced(text, spans, 0, end)


def mask(text: str) -> str:
    return Secrets(text).hidden()


def is_secrets_key(key: str) -> bool:
    return mask(f"'{key}' = 'x'") != f"'{key}' = 'x'"


def mask_address(address: str) -> str:
    """For paths and URLs, in which a folder such as token=7 is no secret."""
    if "@" not in address and "?" not in address and ";" not in address:
        return address
    return _replaced(address, _matches(address, [*_IN_ADDRESSES, _IN_QUERY]), 0, len(address))


def _matches(text: str, patterns: list[str]) -> Iterator[Span]:
    return (found.span(1) for pattern in patterns for found in re.finditer(pattern, text, re.I))


def _in_maps(text: str) -> Iterator[Span]:
    """A plan prints keys and values alike, and without quotes: map(password, hunter2, user, name#3)."""
    for call in _PAIRS.finditer(text):
        for found in _SECRET_PAIR.finditer(text, call.end() - 1, call.end() + _PAIRS_CHARACTERS):
            before = text[call.end() : found.start() + 1]
            if before.count(")") > before.count("("):
                break
            yield found.span(1)


def _repeats(text: str, start: int, end: int, values: list[str]) -> Iterator[Span]:
    """Where the values stand again, without their key: an error quotes the token that it could not parse."""
    if not values:
        return
    forms = {form for value in values for form in _forms(value) if form.strip("*")}
    yield from _places(text, start, end, forms)
    pieces = forms.union(*(re.findall(r"\w+", value[:1000]) for value in values))
    joined = "\n".join(value[:1000] for value in values[:100])
    for word in _QUOTED_WORD.finditer(text, start, end + 100):
        if word[0] in pieces or (len(word[0]) >= _DISTINCT_LENGTH and word[0] in joined):
            yield word.span()


def _places(text: str, start: int, end: int, forms: Iterable[str]) -> Iterator[Span]:
    for form in forms:
        at = text.find(form, max(0, start - len(form)), end + len(form)) if len(form) >= _DISTINCT_LENGTH else -1
        while at >= 0:
            after = at + len(form)
            if len(form) >= _UNIQUE_LENGTH or not re.search(r"\w", text[max(0, at - 1) : at] + text[after : after + 1]):
                yield at, after
            at = text.find(form, after, end + len(form))


def _forms(value: str) -> Iterator[str]:
    yield value
    value = value[:1000]
    yield re.sub(r"""\\(.)|(['"])\2""", r"\1\2", value)
    yield from re.split(r"""['"\\]+""", value)
    # A bare value is hidden up to the end of its clause, which may be well past its own.
    yield re.split(r"[\s&;,]", value)[0]


def _replaced(text: str, spans: Iterable[Span], start: int, end: int) -> str:
    pieces: list[str] = []
    at = start
    for first, last in sorted(spans):
        if last > at and first < end:
            if first > at or not pieces:
                pieces += [text[at:first], MASK]
            at = last
    return "".join([*pieces, text[at:end]])
