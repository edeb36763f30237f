"""How long a server has asked to be left alone."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds in a Retry-After header, which holds a number or a date (RFC 9110, section 10.2.3)."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        return float(value)
    date = parsedate_tz(value)
    if date is None or date[0] > 9999:
        return None
    return max(mktime_tz(date) - time.time(), 0)
