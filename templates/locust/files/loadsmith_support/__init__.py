"""What the generated locustfile stands on. It needs only Locust."""

from .journey import Journey
from .markup import Tag
from .payloads import file, form, multipart
from .values import (
    base64_encode,
    crlf,
    cut,
    form_decode,
    form_encode,
    html_decode,
    json_decode,
    json_encode,
    new_uuid,
    now_iso,
    now_milliseconds,
    now_seconds,
    random_text,
    resolve,
    strip_spaces,
    strip_tags,
    url_decode,
    url_encode,
    xml_encode,
)
from .workload import Pool, configure

__all__ = [
    "Journey",
    "Pool",
    "Tag",
    "base64_encode",
    "configure",
    "crlf",
    "cut",
    "file",
    "form",
    "form_decode",
    "form_encode",
    "html_decode",
    "json_decode",
    "json_encode",
    "multipart",
    "new_uuid",
    "now_iso",
    "now_milliseconds",
    "now_seconds",
    "random_text",
    "resolve",
    "strip_spaces",
    "strip_tags",
    "url_decode",
    "url_encode",
    "xml_encode",
]
