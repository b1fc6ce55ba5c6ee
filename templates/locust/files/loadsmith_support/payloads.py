"""Request bodies, with their fields in order. A field that its form no longer has is left out."""

from functools import cache

from .values import NOT_FOUND, form_encode
from .workload import DATA, settings

# A name and a value; a file also has its name and content type.
Part = tuple[str, str] | tuple[str, str | bytes, str, str]


@cache
def file(name: str) -> bytes:
    return (DATA / "files" / name).read_bytes()


def form(*fields: tuple[str, str]) -> str:
    return "&".join(f"{form_encode(name)}={form_encode(value)}" for name, value in fields if NOT_FOUND not in value)


def multipart(*parts: Part) -> bytes:
    def quoted(name: str) -> str:
        return '"' + name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A") + '"'

    body = b""
    for part in parts:
        content = part[1]
        if isinstance(content, str) and NOT_FOUND in content:
            continue
        head = f"--{settings.boundary}\r\nContent-Disposition: form-data; name={quoted(part[0])}"
        if len(part) == 4:
            head += f"; filename={quoted(part[2])}\r\nContent-Type: {part[3]}"
        body += f"{head}\r\n\r\n".encode() + (content.encode() if isinstance(content, str) else content) + b"\r\n"
    return body + f"--{settings.boundary}--\r\n".encode()
