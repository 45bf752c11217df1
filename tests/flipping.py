"""Running a training script on labels that were turned round, to see what depends on them."""

from concurrent.futures import wait
from types import SimpleNamespace

import pandas as pd

from lookback.modelling.encoding import STAMP
from lookback.tasks import outputs
from lookback.tasks.labels import AMOUNT, OUTCOME, Labels


def flip_after(monkeypatch, last_date):
    """Every label that is stamped later is read as its opposite, and every amount as a larger one."""
    read = Labels.read

    def flipped(self, stamps=None):
        rows = read(self, stamps)
        later = rows[STAMP] > pd.to_datetime(last_date, utc=True)
        rows.loc[later, OUTCOME] = 1 - rows.loc[later, OUTCOME]
        if AMOUNT in rows:
            rows.loc[later, AMOUNT] += 1000
        return rows

    monkeypatch.setattr(Labels, "read", flipped)


def unpublished(cli, monkeypatch, *arguments):
    """What `lookback train` would have published. The workspace stays as it is."""
    given = SimpleNamespace(summary="")

    def keep(run, deployed, **options):
        vars(given).update(run=run, deployed=deployed, **options)
        wait([*run.tested.fits, *deployed.fits])
        return given

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "publish", keep)
        cli("train", *arguments).ok()
    return given
