"""`seed` makes the site and the accounts on standard input; `effects` lists what those accounts wrote."""

import html
import sys

import django
from django.apps import apps
from django.contrib.auth import get_user_model
from django.utils.html import strip_tags


def seed():
    article = apps.get_model("newsroom.Article")
    root = apps.get_model("wagtailcore.Page").get_first_root_node()
    front = root.add_child(instance=article(title="Front page", slug="front"))
    for title in "Opening hours", "How to find us":
        front.add_child(instance=article(title=title))
    site = apps.get_model("wagtailcore.Site").objects.get()
    welcome, site.root_page = site.root_page, front
    site.save()
    welcome.delete()

    moderators = apps.get_model("auth.Group").objects.get(name="Moderators")
    for line in sys.stdin:
        name, password = line.rstrip("\n").split("\t")
        get_user_model().objects.create_user(name, f"{name}@example.test", password).groups.add(moderators)


def effects():
    for page in apps.get_model("newsroom.Article").objects.exclude(owner=None, body=""):
        unpublished = " [not published]" if page.has_unpublished_changes or not page.live else ""
        print(page.owner or "", page.title + unpublished, html.unescape(strip_tags(page.body)), sep="\t")


if __name__ == "__main__":
    django.setup()
    {"seed": seed, "effects": effects}[sys.argv[1]]()
