"""The demo, through its pages, in Chromium."""

from datetime import UTC, date, datetime, timedelta

from clients import fill, press
from mailbox_server import free_port
from playwright.sync_api import expect
from processes import eventually
from shop import steady_sales


def open_next(page, title):
    """Approves whatever comes before a proposal with this title, and opens that."""
    while True:
        page.get_by_role("link", name="Inbox").first.click()
        waiting = page.locator("a.row")
        page.wait_for_load_state()
        if not waiting.count():
            press(page, "Next step")
            continue
        waiting.first.click()
        if title in page.locator("h1").inner_text():
            return
        press(page, "Approve")


def test_the_demo_runs_a_whole_sale_through_the_pages_and_survives_a_kill(home, terminal, page):
    port = free_port()
    server, link = home.serve("demo", "--no-browser", "--port", port)
    page.goto(link)
    regular = terminal.export("products")

    open_next(page, "Kiln Lane Pottery")
    page.get_by_role("link", name="Edit").click()
    page.locator("td input[inputmode]").first.fill("601")
    page.get_by_role("button", name="Save as a new proposal").click()
    expect(page.get_by_role("alert")).to_contain_text("600 or 606")
    page.locator("td input[inputmode]").first.fill("600")
    press(page, "Save as a new proposal")

    server.kill()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    home.serve("serve", "--port", port)
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("Placed PO-0001")
    assert [row["quantity"] for row in terminal.export("purchase-orders")].count("600") == 1

    open_next(page, "20% sale")
    page.get_by_text("Reject…").click()
    page.get_by_label("Reason").fill("No more than 15%")
    press(page, "Reject")
    expect(page.locator("h1")).to_contain_text("15% sale")
    press(page, "Approve")
    open_next(page, "Mail 2,000 subscribers")
    expect(page.frame_locator("iframe").locator("h1")).to_contain_text("15% off")
    press(page, "Approve")

    (event,) = (each for each in terminal.json("event", "list") if each["status"] == "planned")
    page.goto(f"http://127.0.0.1:{port}/events/{event['id']}")
    terminal.run("clock", "advance", "--to", f"{event['first_day']}T10:00", "--no-stop")
    expect(page.locator(".timeline")).to_contain_text("2,000 sent")
    cheaper = [
        now
        for now, old in zip(terminal.export("products"), regular, strict=True)
        if float(now["price"]) < float(old["price"])
    ]
    assert len(cheaper) > 100

    day_after = date.fromisoformat(event["last_day"]) + timedelta(1)
    page.get_by_label("Run the clock to").fill(str(day_after))
    press(page, "Run the clock")
    terminal.run("clock", "advance", "--to", f"{day_after}T10:00", "--no-stop")
    page.goto(f"http://127.0.0.1:{port}/events/{event['id']}")
    expect(page.locator(".timeline")).to_contain_text("The sale ended")
    assert [row["price"] for row in terminal.export("products")] == [row["price"] for row in regular]


def test_a_merchant_gets_from_nothing_to_a_first_proposal_in_the_browser(new_home, page, mailbox, tmp_path):
    today = datetime.now(UTC).date()
    (tmp_path / "products.csv").write_text("sku,title,price,cost,on_hand\nMUG,Mug,20,5,30\n")
    (tmp_path / "sales.csv").write_text(steady_sales({"MUG": 10}, today - timedelta(60), today - timedelta(1)))
    page.goto(new_home.serve()[1])
    fill(page, {"The store's name": "Mugs", "Your name": "Owner", "Currency": "usd", "Time zone": "UTC"})
    fill(page, {"Your email": "me@mugs.example", "Choose a password": "three blue mugs"})
    press(page, "Create the store")
    missing = page.get_by_role("region", name="What is still missing")
    expect(missing).to_contain_text("no products")
    new_home.run("import", *tmp_path.glob("*.csv"))

    page.get_by_role("link", name="Edit products").click()
    page.get_by_label("Supplier: Mug").fill("Potter")
    press(page, "Save")
    page.get_by_role("link", name="Suppliers").click()
    fill(page, {"Orders go to: Potter": "orders@potter.example", "Lead time, days: Potter": "2"})
    press(page, "Save")

    page.get_by_role("link", name="Set-up").click()
    mail = page.get_by_role("region", name="5. Mail")
    expect(mail.get_by_label("Your email")).to_have_value("me@mugs.example")
    fill(mail, {"Mail comes from": "hello@mugs.example"})
    press(page, "Save", mail)
    mail.get_by_text("Enter the mail server…").click()
    fill(mail.locator("#ask-mail"), {"Server": "127.0.0.1", "Port": str(mailbox.port)})
    press(page, "Save the server")
    press(page, "Test: 5. Mail")
    assert len(mailbox.to("me@mugs.example")) == 1
    expect(missing).to_contain_text("postal address")

    page.get_by_role("link", name="Add your first event").click()
    fill(page, {"Name": "Sale", "First day": str(today + timedelta(12)), "Last day": str(today + timedelta(13))})
    press(page, "Add the event")
    page.get_by_role("link", name="Order 1 product from Potter").click()
    press(page, "Approve")
    assert eventually(lambda: mailbox.to("orders@potter.example"))


def test_an_event_is_added_moved_and_cancelled_on_the_calendar_at_phone_width(home, terminal, page):
    terminal.run("init", "Shop", "--currency", "EUR", "--timezone", "Europe/Paris", "--rehearsal", "2027-03-01")
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(home.serve()[1])
    page.get_by_role("link", name="Add an event").click()
    fill(page, {"Name": "Spring", "First day": "2027-04-09", "Last day": "2027-04-08"})
    page.get_by_role("button", name="Add the event").click()
    expect(page.get_by_role("alert")).to_contain_text("before the first")
    page.get_by_label("Last day").first.fill("2027-04-11")
    press(page, "Add the event")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_text("Move…").click()
    page.get_by_label("Last day").first.fill("2027-04-12")
    press(page, "Move the event")
    expect(page.locator(".lead")).to_contain_text("Fri 9 Apr to Mon 12 Apr")
    page.get_by_text("Cancel…").click()
    press(page, "Cancel the event")
    expect(page.locator("h1")).to_contain_text("cancelled")
