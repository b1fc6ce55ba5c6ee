"""What a run prints."""

from collections import Counter

import plan
from trial import Outcome, Result

REQUIRED_PERCENT = 99
SHOWN_BODY = 1500
ROUTINE_HEADERS = ("Host", "User-Agent", "Accept", "Sec-", "Upgrade-", "Content-Length", "Date", "Cache-Control")


def print_result(result: Result) -> None:
    if result.outcome != Outcome.RIGHT:
        print(f"{result.seed} {result.outcome.value}: {result.plan} | {result.message}", flush=True)
    for constant in result.lost_constants:
        print(f"{result.seed} a constant became a variable: {result.plan} | {constant}", flush=True)


def print_summary(results: list[Result]) -> None:
    drawn = Counter(kind for result in results for kind in result.kinds)
    failed = Counter(kind for result in results if result.outcome != Outcome.RIGHT for kind in result.kinds)
    suspected = Counter(kind for result in results for kind in result.suspects)
    if failed:
        print("\n apps  not right  at its step  kind")
    for kind in sorted(failed, key=lambda kind: (-suspected[kind] / drawn[kind], -failed[kind] / drawn[kind], kind)):
        print(f"{drawn[kind]:5}  {failed[kind] / drawn[kind]:9.0%}  {suspected[kind] / drawn[kind]:11.0%}  {kind}")
    outcomes = Counter(result.outcome for result in results)
    totals = ", ".join(f"{outcomes[outcome]} {outcome.value.lower()}" for outcome in Outcome)
    constants = sum(len(result.lost_constants) for result in results)
    print(f"\n{len(results)} apps: {totals}; {constants} constants became variables")


def passes(results: list[Result], percent: int = REQUIRED_PERCENT) -> bool:
    outcomes = Counter(result.outcome for result in results)
    return not outcomes[Outcome.WRONG] and outcomes[Outcome.RIGHT] * 100 >= percent * len(results)


def show(seed: int) -> None:
    with plan.running(seed) as app:
        print(plan.describe(app))
        for journey in plan.record(app):
            print(f"\n==== {journey.row}")
            events = [(item.started, f"\n## {item.name} {item.target} {item.value}") for item in journey.commands]
            for exchange in journey.exchanges:
                request, response = exchange.request, exchange.response
                for title, message in (
                    (f"> {request.method} {request.url}", request),
                    (f"< {response.status}", response),
                ):
                    lines = [
                        f"  {name}: {text}" for name, text in message.headers if not name.startswith(ROUTINE_HEADERS)
                    ]
                    events.append((exchange.started, "\n".join([title, *lines, message.text[:SHOWN_BODY]]).rstrip()))
            for _, text in sorted(events, key=lambda event: event[0]):
                print(text)
