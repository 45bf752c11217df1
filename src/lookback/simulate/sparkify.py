"""A simulated music service.

The planted truth: each user has their own steady rates of thumbs down, adverts and errors, and their daily chance of
cancelling rises with all three. Nothing else about them matters to it. With `random_churn`, not even those do.
"""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from lookback.simulate.folders import claim
from lookback.warehouse.sql import DUCKDB
from lookback.workspace.files import replacing

FIRST_DAY = np.datetime64("2018-10-01")
DAY = 86_400_000
SESSIONS_A_DAY = 0.55
DAILY_HAZARD = 0.0012
# Views for each thousand of them. Guests see the first few alone, and a cancellation is always the last two.
GUEST_PAGES = {"Home": 50, "Help": 5, "About": 3, "Login": 0, "Register": 0, "Submit Registration": 0}
PAGES = GUEST_PAGES | {
    **{"NextSong": 780, "Thumbs Up": 44, "Add to Playlist": 23, "Add Friend": 15, "Logout": 11, "Settings": 6},
    **{"Save Settings": 1, "Upgrade": 2, "Submit Upgrade": 0.6, "Downgrade": 7, "Submit Downgrade": 0.2},
    **{"Thumbs Down": 12, "Roll Advert": 20, "Error": 4, "Cancel": 0, "Cancellation Confirmation": 0},
}
CAUSES = {"Thumbs Down": 1.3, "Roll Advert": 1.0, "Error": 0.5}  # on the log of the hazard, for each standard deviation
PLACES = ("Bakersfield, CA", "New York-Newark-Jersey City, NY-NJ-PA", "Tampa-St. Petersburg-Clearwater, FL", "At sea")


@dataclass(frozen=True)
class Service:
    users: int = 2000
    days: int = 61
    session_events: float = 40
    random_churn: bool = False
    seed: int = 0


def write(folder: Path, service: Service) -> int:
    """Write a JSON Lines file for each day and `truth.csv`, and return the number of events."""
    claim(folder)
    for earlier in folder.glob("*-events.json"):
        earlier.unlink()
    random, size = np.random.default_rng(service.seed), service.users
    annoyance = random.normal(size=(size, len(CAUSES)))
    risk = annoyance @ [*CAUSES.values()]
    hazard = DAILY_HAZARD * np.exp(random.permutation(risk) if service.random_churn else risk)
    registered = np.where(
        random.random(size) < 0.85, -random.integers(1, 300, size), random.integers(0, service.days, size)
    )
    users = pd.DataFrame(annoyance, columns=[*CAUSES]).assign(
        userId=np.arange(1, size + 1),
        registered=registered,
        hazard=hazard,
        leaves=registered.clip(min=0) + random.geometric(hazard.clip(max=1)),
        sessions_a_day=random.gamma(3, SESSIONS_A_DAY / 3, size),
    )
    users.to_csv(folder / "truth.csv", index=False)

    shares = np.tile(np.array([*PAGES.values()], dtype=float), (size, 1))
    shares[:, [list(PAGES).index(page) for page in CAUSES]] *= np.exp(0.7 * annoyance)
    # All users' cumulative shares on one rising line, so that one search draws every event's page.
    ladder = (np.arange(size)[:, None] + shares.cumsum(axis=1) / shares.sum(axis=1, keepdims=True)).ravel()
    events = 0
    with duckdb.connect() as connection:
        for day in range(service.days):
            views = _day(random, service, users, ladder, day)
            with replacing(folder / f"{FIRST_DAY + day}-events.json") as draft:
                _write_day(connection, views, draft)
            events += len(views)
    return events


def _day(
    random: np.random.Generator, service: Service, users: pd.DataFrame, ladder: np.ndarray, day: int
) -> pd.DataFrame:
    """User -1 is a guest. Every session ends before midnight."""
    present = (users["registered"] <= day) & (day <= users["leaves"])
    owner = np.repeat(users.index.to_numpy(), random.poisson(users["sessions_a_day"] * present))
    lengths = random.geometric(1 / service.session_events, len(owner)).clip(max=300)
    session = np.repeat(np.arange(len(owner)), lengths)
    item = np.arange(len(session)) - np.repeat(lengths.cumsum() - lengths, lengths)
    starts = random.random(len(owner)) * (DAY - 10_000 - lengths * 240_000)
    user = owner[session]
    page = np.searchsorted(ladder, user + random.random(len(user)), side="right") % len(PAGES)
    parts = [{"user": user, "session": session, "item": item, "page": page, "time": starts[session] + item * 240_000}]

    leaving, guests = np.flatnonzero(users["leaves"] == day), np.arange(1 + service.users // 20)
    for step in (0, 1):
        last = {"item": step, "page": len(PAGES) - 2 + step, "time": DAY - 5000 + 1000 * step}
        parts.append({"user": leaving, "session": len(owner) + np.arange(len(leaving)), **last})
    visits = {
        "item": 0,
        "page": random.integers(len(GUEST_PAGES), size=len(guests)),
        "time": random.random(len(guests)) * DAY,
    }
    parts.append({"user": np.full(len(guests), -1), "session": len(owner) + len(leaving) + guests, **visits})

    views = pd.concat(map(pd.DataFrame, parts)).astype("int64").sort_values("time", kind="stable")
    start = FIRST_DAY.astype("datetime64[ms]").astype("int64")
    return views.assign(
        time=start + day * DAY + views["time"],
        session=day * 1_000_000 + views["session"],
        registration=start + users["registered"].to_numpy()[views["user"]] * DAY,
    )


def _write_day(connection: duckdb.DuckDBPyConnection, views: pd.DataFrame, path: Path) -> None:
    connection.register("views", views)
    connection.execute(
        f"""copy (
            select
                if(name = 'NextSong', 'Artist ' || time % 997, null) as artist,
                if(guest, 'Logged Out', if(name like 'Cancellation%', 'Cancelled', 'Logged In')) as auth,
                'First' || known as firstName,
                ['F', 'M'][known % 2 + 1] as gender,
                item as itemInSession,
                'Last' || known as lastName,
                if(name = 'NextSong', 180 + time % 60000 / 1000, null) as length,
                if(known % 3 > 0, 'paid', 'free') as level,
                {list(PLACES)}[known % {len(PLACES)} + 1] as location,
                if(name = 'NextSong', 'PUT', 'GET') as method,
                name as page,
                if(guest, null, cast(registration as double)) as registration,
                session as sessionId,
                if(name = 'NextSong', 'Song ' || time % 9973, null) as song,
                if(name = 'Error', 404, 200) as status,
                time as ts,
                if(guest, null, '"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537 (KHTML, like Gecko)"') as userAgent,
                coalesce(cast(known as varchar), '') as userId
            from (
                select *, {list(PAGES)}[page + 1] as name, "user" < 0 as guest, nullif("user" + 1, 0) as known
                from views
            )
        ) to {DUCKDB.text(str(path))} (format json)"""
    )
