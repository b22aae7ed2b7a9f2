"""A model-written solution that goes on after its answer, for the tests of training data."""

QUESTION = "A crate holds 12 bottles. How many bottles are in 14 crates and 15 loose bottles?"
DERIVATION = ["The crates hold 14 * 12 = 168 bottles.", "So in all there are 168 + 15 = 183."]
CHECKS = [
    "Wait, let me check the product in another way. Ten crates hold 120, and four crates hold 48.",
    "Those make 168 bottles in crates, as I found before. With the loose ones I get 183 again.",
    "Could the loose bottles fill another crate? They could, and the count would stay the same.",
]
REPLY = "The crates hold 168 bottles, so there are \\boxed{183}."


def output(paragraphs=(*DERIVATION, *CHECKS), reply=REPLY, form="<think>\n{}\n</think>\n\n{}"):
    return form.format("\n\n".join(paragraphs), reply)


def row(name="a", response=None, **fields):
    found = {"id": name, "question": QUESTION, "response": response or output(), "gold": "183"}
    return found | fields
