"""Request bodies, with their fields in order. A field that its form no longer has is left out."""

from functools import cache

from .values import NOT_FOUND, encode_in, form_encode_in
from .workload import DATA, settings

# A name and a value; a file also has its name and content type.
Part = tuple[str, str] | tuple[str, str | bytes, str, str]


@cache
def file(name: str) -> bytes:
    return (DATA / "files" / name).read_bytes()


def form(*fields: tuple[str, str], charset: str = "utf-8") -> str:
    present = (field for field in fields if NOT_FOUND not in field[1])
    return "&".join("=".join(form_encode_in(text, charset) for text in field) for field in present)


def multipart(*parts: Part, charset: str = "utf-8") -> bytes:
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
        body += encode_in(f"{head}\r\n\r\n", charset)
        body += (encode_in(content, charset) if isinstance(content, str) else content) + b"\r\n"
    return body + f"--{settings.boundary}--\r\n".encode()
