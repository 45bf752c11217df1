"""`--join`: what is looked up, for the first rows, for later ones and after a newer lookup file."""

import pytest

SALES = "who,day,total,item,name\na,2020-01-01,1,1,x\nb,2020-01-02,2,2.0,y\nc,2020-01-03,3,9,z\nd,2020-01-04,4,,z\n"
ITEMS = "id,name,aisle\n1,milk,10\n2,gas,20\n2,gas,20\n,nothing,30\n"
AISLES = "aisle,department\n10,FOOD\n20,FUEL\n"
NAMED = ("--entity", "who", "--time", "day", "--amount", "total")


def by_who(desk, column):
    stored = desk.stored()
    assert len(set(stored["who"])) == len(stored["who"])
    return dict(zip(stored["who"], stored[column], strict=True))


@pytest.mark.parametrize("options", [(*NAMED, "--split-by", "department"), ("--static", "--entity", "who")])
def test_rows_get_their_columns_whenever_they_or_the_lookup_come(desk, options):
    items, aisles = desk.save(ITEMS, "items: 2020.csv"), desk.save(AISLES, "aisles.csv")
    said = desk.add(SALES, *options, "--join", f"{items}:item=id", "--join", f"{aisles}:aisle").ok().output
    assert "2 of 4 rows found no match for their 'item'" in said
    assert by_who(desk, "department") == {"a": "FOOD", "b": "FUEL", "c": None, "d": None}
    assert (by_who(desk, "name")["a"], by_who(desk, "items_2020_name")["a"]) == ("x", "milk")

    items.unlink()
    desk.load("who,day,total,item,department\ne,2020-02-01,5,2,mine\n").ok()
    assert (by_who(desk, "department")["e"], by_who(desk, "own_department")["e"]) == ("FUEL", "mine")

    newer = desk.save("aisle,id,name\n20,1,oil\n10,9,bread\n", "newer.csv")
    desk.load("who,day,total,item\nf,2020-03-01,6,9\n", "--join", f"{newer}:item=id").ok()
    assert by_who(desk, "department") == {"a": "FUEL", "b": "FUEL", "c": "FOOD", "d": None, "e": "FUEL", "f": "FOOD"}
    assert by_who(desk, "total") == dict(zip("abcdef", range(1, 7), strict=True))


def test_the_time_may_be_looked_up_and_a_row_that_lacked_it_can_be_loaded_again(desk):
    results = "who,race,total\n" + "".join(f"d{number},1,{number}\n" for number in range(200)) + "late,2,1\n"
    races = desk.save("race,day\n1,2020-01-01\n", "races.csv")
    assert "1 of 201 rows have no readable date" in desk.add(results, *NAMED, "--join", f"{races}:race").ok().output
    desk.save("race,day\n1,2020-01-08\n2,2020-02-01\n", "races.csv")
    desk.run("load", "--into", "shop", "--join", f"{races}:race").ok()
    desk.load(results).ok()
    assert [f"{day:%m-%d}" for day in sorted(desk.stored()["day"])] == ["01-08"] * 200 + ["02-01"]


@pytest.mark.parametrize(
    ("lookup", "key", "message"),
    [
        ("item,size\n1,S\n1,M\n", ":item", "'item' is '1' on 2 different rows"),
        ("item,size\nA1,S\n", ":item", "No value of 'item'"),
        ("id,size\n1,S\n", ":item", "sizes.csv has no column 'item'"),
        ("item,size\n1,S\n", "", "names no key"),
    ],
)
def test_a_join_that_cannot_be_right_is_refused(desk, lookup, key, message):
    assert message in desk.add(SALES, *NAMED, "--join", f"{desk.save(lookup, 'sizes.csv')}{key}").refusal()
