"""Which columns of a file seem to be which, for the user to confirm."""

from dataclasses import replace

from lookback.loading.events import Events
from lookback.loading.proposing import sales_proposals
from lookback.loading.proposing.guesses import Guesses
from lookback.loading.raw import Upload
from lookback.loading.values import columns

ID = r"(id|no|nr|num|number|key|code|ref)"
# In each list the first pattern that fits a column wins. They match a header's letters and digits, in lower case.
WHO = "(customer|client|user|household|account|member|buyer|subscriber|shopper|cust|kunde|kunden)s?"
ENTITY = (f"{WHO}{ID}", "uid", WHO, f".*{WHO}.*{ID}", f"({WHO}|billing)?email.*", ".*email.*")
PRODUCT = ("sku",)  # a marketplace names no customers
TIME = (
    "(order|invoice|transaction|purchase|event)(date|time|datetime|at|timestamp)",
    "(date|time|datetime|timestamp|ts|created(at|on|date|time)?|datecreated)(utc)?",
    "(order|invoice|transaction|purchase|event).*(date|time|at|stamp)",
    ".*(date|time|stamp|datum|dat|dt|at|ts|day|when).*",
)
TIME_OF_DAY = ("(order|invoice|transaction|purchase|event|created)?time(ofday|utc)?", "uhrzeit")
ZONE = ("timezone|tz",)
QUANTITY = ("quantity|qty|units|menge",)
ORDER = (f"(order|invoice|basket|receipt|transaction){ID}?",)
CLOCK = r"\d\d?:\d\d\S*( ?[AaPp][Mm])?"
LEAST_FILLED = 0.01
ABOUT_AS_FILLED = 0.95


def propose(upload: Upload, given: Events, *, in_place: bool = False) -> Events:
    """`given`, with a proposal for each column that it leaves out and that seems to be there."""
    guesses = Guesses(upload)
    events = replace(
        given,
        entity=given.entity or _entity(guesses),
        time=given.time or _time(guesses),
        quantity=given.quantity or guesses.first(QUANTITY, guesses.has_numbers) or None,
        order=given.order or order_column(upload) or None,
    )
    return sales_proposals.propose(guesses, events, in_place=in_place)


def order_column(upload: Upload) -> str:
    """The header of the order's id, or an empty string. Shopify calls that column Name."""
    guesses = Guesses(upload)
    patterns = (*ORDER, "name") if any(guesses.named(["lineitem.+"])) else ORDER
    return guesses.first(patterns, lambda header: guesses.filled_share(header) >= 0.5)


def _entity(guesses: Guesses) -> str:
    """An id is best, unless it is blank or 0 for guests who gave an address. Names are shared, so they come last."""
    known, people = {}, []
    for header in guesses.named(ENTITY):
        if header in guesses.named([".*email.*"]) and guesses.share_like(header, ".+@.+|[^ ]{16,}") < 0.5:
            continue
        known[header] = guesses.ask(f"count(nullif({columns.filled(header)}, '0')) / nullif(count(*), 0)")
        if guesses.share_like(header, r"\pL[^@\d]* [^@\d]+") > 0.5:
            people.append(header)
    ids = {header: share for header, share in known.items() if header not in people and share >= LEAST_FILLED}
    shares = ids or known
    enough = max(LEAST_FILLED, ABOUT_AS_FILLED * max(shares.values(), default=0))
    best = guesses.first(ENTITY, lambda header: shares.get(header, 0) >= enough)
    return best or ("" if known else guesses.first(PRODUCT, guesses.filled_share))


def _time(guesses: Guesses) -> str:
    date = guesses.first(TIME, lambda header: guesses.filled_share(header) >= 0.9 and guesses.has_dates(header))
    if not date or guesses.share_like(date, r"[^:]*|.* 00:00:00") < 1:
        return date
    clock = guesses.first(TIME_OF_DAY, lambda header: guesses.share_like(header, CLOCK) >= 0.9)
    zone = clock and guesses.first(ZONE, guesses.filled_share)
    return " + ".join(filter(None, [date, clock, zone]))
