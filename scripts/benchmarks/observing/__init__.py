"""The parts of the observation benchmark."""


def tap(caller: str, callee: str, port: int | None = None, upstream: str = "") -> str:
    ends = "" if port is None else f'listen = "127.0.0.1:{port}"\nupstream = "{upstream}"\n'
    return f'[[tap]]\nfrom = "{caller}"\nto = "{callee}"\n{ends}'
