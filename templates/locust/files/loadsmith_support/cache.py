"""A browser's cache of static files. It keeps no content."""

import re
import time
from email.utils import mktime_tz, parsedate_tz

from requests import Response

VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class Cache:
    def __init__(self) -> None:
        self.fresh_until: dict[str, float] = {}
        self.conditions: dict[str, dict[str, str]] = {}

    def is_fresh(self, url: str) -> bool:
        return self.fresh_until.get(url, 0) > time.time()

    def store(self, url: str, response: Response) -> None:
        headers, now = response.headers, time.time()
        control = headers.get("Cache-Control", "").lower()
        if response.status_code != 200 or "no-store" in control:
            return
        self.conditions[url] = {condition: headers[name] for name, condition in VALIDATORS.items() if name in headers}
        expires, modified = (parsedate_tz(headers.get(name, "")) for name in ("Expires", "Last-Modified"))
        if "no-cache" in control:
            self.fresh_until[url] = 0
        elif age := re.search(r"max-age=(\d+)", control):
            self.fresh_until[url] = now + int(age[1])
        elif expires:
            self.fresh_until[url] = mktime_tz(expires)
        elif modified:
            # Browsers trust a file for a tenth of its age.
            self.fresh_until[url] = now + (now - mktime_tz(modified)) / 10
