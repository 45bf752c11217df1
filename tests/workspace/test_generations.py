import os
import time

from lookback.workspace import generations


def test_a_replaced_generation_stays_while_it_is_young_or_held(tmp_path):
    link = tmp_path / "table"

    def build():
        folder = generations.reserve(link)
        (folder / "rows").write_text(folder.name)
        generations.switch(link, folder)
        return folder

    def let_the_grace_pass():
        then = time.time() - generations.GRACE_SECONDS - 1
        for path in generations.home(link).iterdir():
            os.utime(path, (then, then))

    held, young, last = build(), build(), build()
    assert [folder.exists() for folder in (held, young, last)] == [True, True, True]

    with generations.holding(held):
        let_the_grace_pass()
        newest = build()
    assert [folder.exists() for folder in (held, young, last)] == [True, False, True]
    assert (link / "rows").read_text() == newest.name

    let_the_grace_pass()
    generations.retire(link)
    assert generations.current(link) is None
    assert [folder.exists() for folder in (held, last, newest)] == [False, False, True]
