"""What a merchant must take in within a minute."""

import re

from shop import by_sku

THIN = "sku,title,price,cost\n" + "".join(f"THIN{n},Thin {n},10.00,8.10\n" for n in range(30))


def test_many_prices_with_one_cause_are_one_sentence_and_the_odd_one_is_the_exception(shop, browser):
    shop.load(THIN + "MYSTERY,Mystery,12.00,\n")
    shop.add_event()
    proposal = shop.reach("price_change")
    sentence = "30 products get 10% off on average instead of 20%, to keep your margin floor of 10%."
    assert [group.text for group in proposal.groups] == [sentence]
    assert [line["flag"] for line in proposal.lines] == ["Cost unknown", *["Smaller discount"] * 30, *[None] * 4]
    assert shop.inbox()[0].exceptions == 1 and sentence in shop.command("show", proposal.id)

    first = browser.get(f"/proposals/{proposal.id}").text
    assert sentence in first and "4 products get the full 20% off." in first
    assert re.findall(r'class="sku">(\w+)', first) == ["MYSTERY"]
    seen = set()
    for skip in (1, 26, 31):
        seen |= set(re.findall(r'class="sku">(\w+)', browser.get(f"/proposals/{proposal.id}?skip={skip}").text))
    assert seen == by_sku(proposal.lines).keys() - {"MYSTERY"}

    edited = shop.edit(proposal.id, THIN0="9.50")
    assert (edited.exception_count, edited.groups[0].count) == (2, 29)


def test_an_event_is_headed_by_the_discount_that_was_decided(shop, browser):
    def heading():
        return re.search(r'class="lead">.* · (.*)</p>', browser.get(f"/events/{shop.event}").text)[1]

    shop.add_event()
    proposal = shop.reach("price_change")
    assert heading() == "20% off all products"
    shop.reject(proposal.id)
    assert heading() == "no discount on all products (20% was planned)"
    shop.reject(shop.draft_again(proposal.id).id, max_discount="15")
    shop.approve(shop.inbox("price_change")[0].id)
    assert heading() == "15% off all products (20% was planned)"


def test_a_discount_just_short_of_the_headline_does_not_read_as_the_headline(shop, browser):
    shop.load("sku,price,cost\nNEAR,29.00,21.00\n")
    shop.add_event()
    assert "−19.5%" in browser.get(f"/proposals/{shop.reach('price_change').id}").text
