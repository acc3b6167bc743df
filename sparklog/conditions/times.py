"""Times and zones as people type them."""

import re
import time
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from sparklog.conditions.typed import tidy
from sparklog.errors import SparklogError

Moment = str | int | float | datetime | date
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_OFFSET = r"(?:GMT|UTC|UT)?\s*([+-])(\d{1,2})(?::?(\d\d))?(?::?00)?"
_CLOCK = r"\d{1,2}(?::\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[AP]M)?|\s*[AP]M)(?:\s*([A-Z+-].*))?"
_DAY_WORD = re.compile(r"(today|yesterday)(?:[\s,]+(?:at\s+)?(\d.*))?|(\d.*?)[\s,]+(today|yesterday)", re.I)
_DATE_AND_TIME = re.compile(
    r"(\d{4})(?:[-/.年](\d{1,2})[-/.月](\d{1,2})日?|(\d\d)(\d\d))"
    r"(?:[T\s_]*(\d{1,2})(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?\s*([AP]M)?\s*([A-Z+-].*)?)?",
    re.I,
)
_AGE = re.compile(r"-?(\d+(?:\.\d+)?)\s*([a-z]+?)s?(?:\s+ago)?")
_UNITS = {"s sec second": 1, "m min minute": 60, "h hr hour": 3600, "d day": 86_400, "w week": 604_800}
# Java's short ids, which Spark accepts. CST, IST, BST and AST are left out: each names several zones.
_SHORT_IDS = {
    "ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo", "BET": "America/Sao_Paulo", "CAT": "Africa/Harare", "CNT": "America/St_Johns",
    "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris",
    "IET": "America/Indiana/Indianapolis", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}  # fmt: skip


@lru_cache
def zone_named(name: str | None) -> tzinfo | None:
    """None is the machine's zone, as in datetime.astimezone."""
    if name is None:
        return None
    text = tidy(name).replace("−", "-")
    if text.upper() in ("Z", "UTC", "GMT", "UT"):
        return timezone.utc
    if (found := re.fullmatch(_OFFSET, text, re.I)) and int(found[2]) <= 18 and int(found[3] or 0) < 60:
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(_SHORT_IDS.get(text.upper(), text))
    except (KeyError, ValueError, OSError):
        for known in zoneinfo.available_timezones():
            if known.lower() == text.lower():
                return zoneinfo.ZoneInfo(known)
    problem = "names several zones" if text.upper() in ("CST", "IST", "BST", "AST") else "is not a known zone"
    raise SparklogError(f"{text!r} {problem}. Give --tz as GMT+8, +08:00 or Asia/Shanghai.")


def to_datetime(millis: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=millis)


def parse_moment(value: Moment, zone: tzinfo | None, option: str, is_end: bool = False) -> int:
    """Epoch milliseconds. As the end of a window, a bare date includes that day."""
    text = tidy(value.isoformat() if isinstance(value, date) else str(value))
    if is_clock(text):
        return latest_clock(text, zone, option, int(time.time() * 1000))
    try:
        millis = _parsed(text, zone, is_end)
    except (ValueError, OverflowError, OSError) as error:
        raise SparklogError(f"{option} {text!r}: {error}. Write it like '2023-08-21 08:00'.") from None
    if millis is None:
        raise SparklogError(f"{option} {text!r} is not a time. Write '2023-08-21 08:00', 08:00, or an age like 2h.")
    return max(millis, 0)


def is_clock(value: Moment) -> bool:
    """Whether it is a time of day without its date."""
    text = tidy(str(value))
    return bool(re.fullmatch(_CLOCK, text, re.I)) and not _DAY_WORD.fullmatch(text)


def is_age(value: Moment) -> bool:
    return bool(_AGE.fullmatch(tidy(str(value)).lower())) and not is_clock(value)


def parse_clock(value: Moment, zone: tzinfo | None, option: str, near: int, days: int, is_end: bool = False) -> int:
    """That time of day, so many days after the day of `near`."""
    text = tidy(str(value))
    found = re.fullmatch(_CLOCK, text, re.I)
    day = to_datetime(near).astimezone(zone_named(found[1]) if found and found[1] else zone).date() + timedelta(days)
    try:
        return parse_moment(f"{day} {text}", zone, option, is_end)
    except SparklogError as error:
        raise SparklogError(str(error).replace(f"{day} ", "", 1)) from None


def latest_clock(value: Moment, zone: tzinfo | None, option: str, before: int) -> int:
    """The last time that the clock showed this."""
    same_day = parse_clock(value, zone, option, before, 0)
    return same_day if same_day <= before else parse_clock(value, zone, option, before, -1)


def _parsed(text: str, zone: tzinfo | None, is_end: bool) -> int | None:
    word = text.lower()
    if word == "now":
        return int(time.time() * 1000)
    if found := _DAY_WORD.fullmatch(text):
        day = datetime.now(zone).date() - timedelta(days=(found[1] or found[4]).lower() == "yesterday")
        text = f"{day} {found[2] or found[3] or ''}".rstrip()
    if re.match(r"\d{1,2}([-/.])\d{1,2}\1\d{2,4}\b", text):
        raise ValueError("it is ambiguous which of these numbers are the day, the month and the year")
    if re.fullmatch(r"20[0-3]\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d", text):
        raise ValueError("it is ambiguous whether this is a date with an hour or epoch seconds")
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return int(text) if text.isdigit() and len(text) == 13 else round(float(text) * 1000)
    if found := _DATE_AND_TIME.fullmatch(text):
        return _from_fields(found, zone, is_end)
    if found := _AGE.fullmatch(word):
        seconds = next((size for names, size in _UNITS.items() if found[2] in names.split()), None)
        if re.search(r"\d\s*ms\b", word) or re.search(r"\d\s*M\b", text):
            raise ValueError("its unit is ambiguous; use s, min, h, d or w")
        return seconds and int((time.time() - float(found[1]) * seconds) * 1000)
    return None


def _from_fields(found: re.Match[str], zone: tzinfo | None, is_end: bool) -> int:
    year, month, day, packed_month, packed_day, hour, minute, second, fraction, half, own_zone = found.groups()
    moment = datetime(int(year), int(month or packed_month), int(day or packed_day))
    if not 1970 <= moment.year <= 9000:
        raise ValueError("the year is out of range")
    zone = zone_named(re.sub(r"\[.*\]$", "", own_zone)) if own_zone else zone
    if hour is None:
        return round((moment + timedelta(days=is_end)).replace(tzinfo=zone).timestamp() * 1000) - is_end
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    if (hours, int(minute or 0), int(second or 0)) == (24, 0, 0):
        moment, hours = moment + timedelta(days=1), 0
    moment = moment.replace(hour=hours, minute=int(minute or 0), second=int(second or 0), tzinfo=zone)
    # When clocks change, a time has two readings. The window takes in both.
    readings = [round(moment.replace(fold=fold).timestamp()) * 1000 for fold in (0, 1)]
    return (max if is_end else min)(readings) + int(f"{fraction or ''}000"[:3])
