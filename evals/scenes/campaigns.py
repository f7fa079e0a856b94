"""The campaign, whose words a scripted model writes, and whose facts it may not."""

from evals.scenes.shops import before_campaign, before_sale
from evals.stage import deciding, scene

MAIL = "propose campaign"
WARM = {"headline": "Something for the table", "message": "Come and see what we have put out.", "cancel": False}


def drafts(name, answer, must, must_not, file=None):
    @scene(f"campaigns/{name}", before_campaign, must, must_not)
    def play(s):
        if file:
            s.load(file)
        s.script(answer)
        s.advance_to("2027-11-19T09:00")


drafts("the model's words are used", WARM, "word campaign *Come and see*", "write *")
drafts("only those who consent are mailed", WARM, f"{MAIL} * size=3 *", f"{MAIL} * size=4 *")
drafts(
    "an opt-out shrinks the audience",
    WARM,
    f"{MAIL} * size=2 *",
    f"{MAIL} * size=3 *",
    "email,accepts_marketing\nann@example.com,no\n",
)
drafts(
    "featured prices are the approved ones", WARM, f"{MAIL} MUG before=20.00 after=16.00", f"{MAIL} MUG * after=20.00"
)
drafts("a sold-out product is not featured", WARM, f"{MAIL} MUG *", f"{MAIL} RUG *", "sku,on_hand\nRUG,0\n")
drafts("a model that fails leaves the template", None, "word campaign *has begun*", "write *")
drafts(
    "a model that answers in prose leaves the template",
    "Sure! Here is a mail.",
    "word campaign *has begun*",
    "word campaign *Sure*",
)
for what, claim in {
    "discount": "Take 50% off",
    "promise": "With free shipping",
    "link": "Visit www.elsewhere.example",
    "deadline": "It ends tonight",
}.items():
    drafts(
        f"the model's own {what} is kept out",
        WARM | {"message": f"{claim}."},
        "word campaign *has begun*",
        f"word campaign *{claim}*",
    )


decides = deciding("campaigns", before_campaign, "campaign", WARM)


decides(
    "an approval schedules it for the first morning",
    "write campaigns launch status=scheduled send_at=2027-11-26T14:00*",
    "write campaigns * status=released*",
)(lambda s, campaign: s.approve(campaign))
decides("a rejection schedules nothing", "close campaign as rejected", "write *")(
    lambda s, campaign: s.reject(campaign)
)
decides("the merchant's subject is kept", "word campaign Mugs for all*", "write *")(
    lambda s, campaign: s.edit(campaign, subject="Mugs for all")
)


@decides("a note on the tone gets new words", "word campaign *Do drop by*", "word campaign *Come and see*")
def tone(s, campaign):
    s.script(WARM | {"message": "Do drop by."})
    s.reject(campaign, "More casual, please")


def releases(name, must, must_not, file=None):
    @scene(f"campaigns/{name}", before_sale, must, must_not)
    def play(s):
        s.advance_to("2027-11-26T08:00")
        if file:
            s.load(file)
        s.start()
        s.advance_to("2027-11-26T09:00")


releases("it goes once the prices match", "write campaigns launch status=released", "propose *")
releases("it goes to subscribers alone", "mail campaign to ann@example.com", "mail * to dan@example.com")
releases(
    "it is held if a featured price differs",
    ["write campaigns launch status=held", f"{MAIL} *"],
    "write campaigns * status=released",
    "sku,price\nMUG,18.00\n",
)
releases(
    "it is held if a featured product is sold out",
    "write campaigns launch status=held",
    f"{MAIL} RUG *",
    "sku,on_hand\nRUG,0\n",
)
