"""Transforms and generators. A value that was not found stays NOT_FOUND through all of them."""

import base64
import hashlib
import html.entities
import json
import random
import re
import time
import unicodedata
import uuid
from datetime import datetime, timedelta, timezone
from urllib.parse import quote, unquote, urljoin, urlsplit

NOT_FOUND = "__NOT_FOUND__"
SPACES = re.compile("[ \t\n\r\f\u00a0]+")
ENTITY = re.compile(r"&(#[0-9]+;?|#[xX][0-9a-fA-F]+;?|[a-zA-Z0-9]+[;=]?)")
SCRIPT_ESCAPE = re.compile(r"(?s)\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


def url_encode(text: str) -> str:
    return quote(text, safe="*").replace("~", "%7E")


def url_decode(text: str) -> str:
    return unquote(text)


def form_encode(text: str) -> str:
    return form_encode_in(text, "utf-8")


def encode_in(text: str, charset: str) -> bytes:
    """As in a browser's form, a character that the charset lacks becomes &#NUMBER;."""
    return text.encode(charset, "xmlcharrefreplace")


def form_encode_in(text: str, charset: str) -> str:
    return quote(encode_in(text, charset), safe="* ").replace("~", "%7E").replace(" ", "+")


def form_decode(text: str) -> str:
    return unquote(text.replace("+", " "))


def xml_encode(text: str) -> str:
    return html.escape(text).replace("&#x27;", "&#39;")


def html_decode(text: str) -> str:
    """As in an attribute, where `?a=1&copy=2` holds no entity."""

    def decode(match: re.Match[str]) -> str:
        name = match[1]
        return html.unescape(match[0]) if name[0] == "#" else html.entities.html5.get(name, match[0])

    return ENTITY.sub(decode, text)


def json_encode(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def json_decode(text: str) -> str:
    def decode(match: re.Match[str]) -> str:
        return CONTROLS.get(match[3], match[3]) if match[3] else chr(int(match[1] or match[2], 16))

    return SCRIPT_ESCAPE.sub(decode, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def base64_encode(text: str) -> str:
    return NOT_FOUND if NOT_FOUND in text else base64.b64encode(text.encode()).decode()


def base64_decode(text: str) -> str:
    plain = re.sub("[=\r\n]", "", text).replace("-", "+").replace("_", "/")
    if NOT_FOUND in text or len(plain) % 4 == 1 or not re.fullmatch("[A-Za-z0-9+/]*", plain):
        return NOT_FOUND
    return base64.b64decode(plain + "==").decode(errors="replace")


def url_safe(text: str) -> str:
    return text.replace("+", "-").replace("/", "_")


def unpad(text: str) -> str:
    return text.replace("=", "")


def digest(text: str, algorithm: str) -> str:
    return NOT_FOUND if NOT_FOUND in text else hashlib.new(algorithm, text.encode()).hexdigest()


def hex_to_base64(text: str) -> str:
    return base64.b64encode(bytes.fromhex(text)).decode() if re.fullmatch("([0-9a-fA-F]{2})*", text) else NOT_FOUND


def upper(text: str) -> str:
    return text.upper()


def lower(text: str) -> str:
    return NOT_FOUND if NOT_FOUND in text else text.lower()


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().replace("'", "").lower()
    return NOT_FOUND if NOT_FOUND in text else "-".join(re.findall("[a-z0-9]+", plain))


def add(text: str, number: int) -> str:
    return str(int(text) + number) if re.fullmatch("[-+]?[0-9]{1,18}", text) else NOT_FOUND


def crlf(text: str) -> str:
    return re.sub("\r\n?|\n", "\r\n", text)


def strip_tags(text: str) -> str:
    return re.sub("<[^>]*>", "", text)


def strip_spaces(text: str) -> str:
    return SPACES.sub("", text)


def collapse_spaces(text: str) -> str:
    return SPACES.sub(" ", text).strip(" ")


def cut(text: str, pattern: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match and text != NOT_FOUND else NOT_FOUND


def after_last(text: str, mark: str) -> str:
    return text.rpartition(mark)[2] if mark in text else NOT_FOUND


def resolve(link: str, base: str) -> str:
    """Only the path and query are kept, so that no link or redirect can lead load to another host."""
    if link == NOT_FOUND:
        return link
    url = urlsplit(urljoin(base, link.strip()))
    return quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe="!#$%&'()*+,/:;=?@[]|")


def new_uuid() -> str:
    return str(uuid.uuid4())


def random_text(length: int, alphabet: str) -> str:
    return "".join(random.choices(alphabet, k=length))


def now_seconds() -> str:
    return str(int(time.time()))


def now_milliseconds() -> str:
    return str(int(time.time() * 1000))


def now_iso() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now_as(pattern: str, shift_seconds: int) -> str:
    now = datetime.now(timezone.utc) + timedelta(seconds=shift_seconds)
    # Not every platform's strftime has these.
    for code, text in ("%3f", f"{now.microsecond // 1000:03}"), ("%-m", str(now.month)), ("%-d", str(now.day)):
        pattern = pattern.replace(code, text)
    return now.strftime(pattern)
