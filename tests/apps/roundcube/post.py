"""The post office behind Roundcube: fills the mailboxes, delivers to them, and reports what arrived.

Usage: post.py seed FOLDER <NAMES | post.py serve FOLDER PORT | post.py effects FOLDER
"""

import asyncio
import email
import email.policy
import sys
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from mailbox import Maildir, MaildirMessage
from pathlib import Path

from aiosmtpd.smtp import SMTP

OFFICE = "office@example.test"


def seed(folder):
    """As in real mailboxes, sizes differ, and earlier deletions have left the UIDs ahead of the message count."""
    folder.mkdir()
    for position, name in enumerate(sys.stdin.read().split()):
        inbox = Maildir(folder / name)
        (folder / name / "dovecot-uidlist").write_text(f"3 V1700000000 N{40 + 17 * position}\n")
        for week in range(1, 3 + position % 5):
            letter = EmailMessage()
            letter["From"] = OFFICE
            letter["To"] = f"{name}@example.test"
            letter["Subject"] = f"Canteen menu, week {week}"
            letter["Date"] = formatdate(1_700_000_000 + week * 7 * 86_400)
            letter["Message-ID"] = make_msgid(domain="example.test")
            letter.set_content("Soup every day.")
            read = MaildirMessage(letter)
            read.set_subdir("cur")
            read.set_flags("S")
            inbox.add(read)


class Delivery:
    """Accepts mail for the local mailboxes, and relays none."""

    def __init__(self, folder):
        self.inboxes = {f"{path.name}@example.test": Maildir(path) for path in folder.iterdir()}

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address not in self.inboxes:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        for address in envelope.rcpt_tos:
            self.inboxes[address].add(envelope.content.replace(b"\r\n", b"\n"))
        return "250 OK"


async def serve(folder, port):
    delivery = Delivery(folder)
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(delivery, hostname="example.test"), "127.0.0.1", port
    )
    await server.serve_forever()


def answer(reply, original):
    """What a reply adds below its quotation, marked if it quotes or names some other message."""
    lines = reply.get_content().splitlines()
    quoted = [number for number, line in enumerate(lines) if line.startswith(">")]
    text = "".join(lines[quoted[-1] + 1 :] if quoted else lines).strip()
    quotation = "".join(lines[number].removeprefix("> ") for number in quoted)
    if original.get_content().strip() not in quotation:
        text += " [wrong quotation]"
    if reply["Subject"] != f"Re: {original['Subject']}":
        text += " [wrong subject]"
    return text


def effects(folder):
    for inbox in sorted(folder.iterdir()):
        paths = sorted([*inbox.glob("new/*"), *inbox.glob("cur/*")])
        letters = [email.message_from_bytes(path.read_bytes(), policy=email.policy.default) for path in paths]
        known = {letter["Message-ID"] for letter in letters}
        for letter in letters:
            if letter["In-Reply-To"] in known:
                continue
            answers = [answer(reply, letter) for reply in letters if reply["In-Reply-To"] == letter["Message-ID"]]
            sender = letter["From"].addresses[0]
            if answers or sender.addr_spec != OFFICE:
                astray = "" if sender.username == inbox.name else f" [in the inbox of {inbox.name}]"
                print(sender.username, f"{letter['Subject']}{astray}", " | ".join(answers), sep="\t")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["seed", folder]:
            seed(Path(folder))
        case ["serve", folder, port]:
            asyncio.run(serve(Path(folder), int(port)))
        case ["effects", folder]:
            effects(Path(folder))
        case _:
            sys.exit(__doc__)
