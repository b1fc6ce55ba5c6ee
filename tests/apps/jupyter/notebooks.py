"""`seed FOLDER` makes a folder for each name on standard input; `effects FOLDER` lists the notebooks added since."""

import json
import sys
from pathlib import Path

EMPTY = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'
LEFT_OVER = ["Untitled.ipynb", "Untitled1.ipynb"]


def seed(root):
    """Some testers have left notebooks unnamed, so a new one is not called the same for everybody."""
    for position, name in enumerate(sys.stdin.read().split()):
        (root / name).mkdir(parents=True)
        for notebook in LEFT_OVER[: position % 3]:
            (root / name / notebook).write_text(EMPTY)


def effects(root):
    """Only a kernel writes notes.txt, so a note proves that the cell ran, and in this folder."""
    for path in sorted(root.rglob("*.ipynb")):
        text = path.read_text()
        if ".ipynb_checkpoints" in path.parts or (path.name in LEFT_OVER and text == EMPTY):
            continue
        written = path.with_name("notes.txt")
        notes = written.read_text().splitlines() if written.exists() else []
        saved = {line.rstrip("\n") for cell in json.loads(text)["cells"] for line in cell["source"]}
        unsaved = "" if saved.issuperset(notes) else " [not saved]"
        print(path.parent.name, path.stem + unsaved, " | ".join(notes), sep="\t")


if __name__ == "__main__":
    {"seed": seed, "effects": effects}[sys.argv[1]](Path(sys.argv[2]))
