"""All that a participant reads, so that a study can be given in any language."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, StringConstraints, ValidationInfo, field_validator

from app.design.section import Section

PLACEHOLDER = re.compile(r"\{(\w+)\}")

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Markdown = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=50_000)]


@dataclass(frozen=True)
class Saying:
    """One of the `Words`, with the values of its placeholders. The browser holds the wording that was recorded."""

    word: str
    values: dict[str, int] = field(default_factory=dict)


CONSENT = """\
## Taking part

This study is about how people learn to tell images apart. You will see images one at a time and choose a category \
for each. It takes up to {minutes} minutes. The images appear and disappear quickly; do not take part if that could \
harm you.

We record your answers, their timing, the size of your screen and whether the page was in view. If a recruiting site \
sent you, we keep its id for you apart from your answers, and use it only to pay or credit you. We do not store your \
IP address. Your answers may be published, without that id.

Taking part is voluntary. You can stop at any time, and you can delete your data with the button at the foot of the \
page. To do so later, keep the personal link that you will find there.

By agreeing, you confirm that you have read this and are at least 18 years old."""

INSTRUCTIONS = """\
## What to do

Look at the cross in the middle of the screen. An image will appear there for a moment. Then choose which of the \
{categories} categories it belongs to: click or tap a button, or press the number on it.

**First you learn.** After each answer you are told whether it was right. When you get {needed} of a block's \
{block_trials} images right, you go on to the test. You have up to {max_blocks} blocks.

**Then you are tested,** without being told the answers. If you are not sure, give your best guess.

You can rest between blocks. Press Esc to pause before the next image."""

DEBRIEF = """\
## Thank you

This study compares how people and artificial neural networks sort the same images. Your answers help to show where \
the two agree and where they differ."""

MISSED_CRITERION = """\
## Thank you

That is the end of the study. These categories are hard to learn, and many people do not reach the test. Your answers \
are still useful to us, and your participation counts as complete."""


class Words(Section):
    agree: Phrase = "I agree to take part"
    """The button that gives consent."""
    decline: Phrase = "I do not agree"
    """The button that refuses it."""
    declined: Phrase = "You have chosen not to take part. Nothing about you has been stored."
    """Shown after consent is refused."""
    proceed: Phrase = "Continue"
    """The button that leads to the next page."""
    questions: Phrase = "About you"
    """The heading above the questions."""
    optional: Phrase = "optional"
    """Marks a question that can be left out."""
    training_block: Phrase = "Learning: block {block} of at most {blocks}"
    """The heading before a training block."""
    test_block: Phrase = "Test: block {block} of {blocks}"
    """The heading before a test block."""
    problem: Phrase = "Puzzle {block} of {blocks}"
    """The heading before each problem of a streak protocol."""
    problem_goal: Phrase = "This one has a new rule. Get {needed} right in a row to solve it."
    """Shown before each such problem."""
    solved: Phrase = "Well done: you solved the last puzzle."
    """Shown after a problem that ended with a streak."""
    unsolved: Phrase = "The last puzzle has ended. Some are very hard."
    """Shown after one that did not."""
    choose_now: Phrase = "Which group is this? Right in a row: {streak} of {needed}"
    """Shown above the response buttons in such a problem."""
    score: Phrase = "You got {correct} of {total} right in the last block ({percent}%)."
    """Shown after each training block."""
    goal: Phrase = "Get {needed} of {total} right in one block to go on to the test."
    """Shown before each training block."""
    test_begins: Phrase = "Well done. From now on you will not be told whether you are right."
    """Shown before the first test block."""
    rest: Phrase = "Rest for a moment if you like."
    """Shown between test blocks."""
    resumed: Phrase = "Welcome back. You will go on from where you stopped."
    """Shown on coming back in the middle of a block."""
    start: Phrase = "Start"
    """The button that starts a block."""
    choose: Phrase = "Which category was it?"
    """Shown above the response buttons."""
    none_of_these: Phrase = "None of these"
    """The last button of a test that has images to reject."""
    may_reject: Phrase = "Some images may not be any of those that you learned. For them, choose “None of these”."
    """Shown before each block of such a test."""
    correct: Phrase = "Correct"
    """Feedback on a right answer."""
    incorrect: Phrase = "Incorrect. The answer was {answer}."
    """Feedback on a wrong answer."""
    paused: Phrase = "Paused"
    """The heading after leaving fullscreen or the tab."""
    loading: Phrase = "Loading…"
    """Shown while answers are saved and images fetched."""
    offline: Phrase = "The server cannot be reached. Your answers are kept in this browser, and we will keep trying."
    """Shown while the server cannot be reached."""
    contact: Phrase = "Questions or problems? Contact {contact}"
    """At the foot of each page."""
    no_contact: Phrase = "Questions or problems? Contact the researcher who invited you."
    """The same, when the study names no contact."""
    other_tab: Phrase = "The study is now open in another tab or window."
    """Shown in a tab that has been replaced."""
    continue_here: Phrase = "Continue here instead"
    """The button that moves the study back to that tab."""
    unsuitable: Phrase = "This screen is too small for the study. Enlarge the window, or use a larger device."
    """Shown when the window is too small."""
    needs_pointer: Phrase = "This study needs a mouse or a trackpad. Please use a computer."
    """Shown on a touch-only device, if those are not allowed."""
    try_again: Phrase = "Try again"
    """The button that reloads the page."""
    closed: Phrase = "This study is not taking new participants."
    """Shown when the study is a draft, closed or full."""
    bad_link: Phrase = "This link lacks your participant id. Please open the study from the site that invited you."
    """Shown when the recruiter's id is missing or garbled."""
    unsigned_link: Phrase = "This link could not be verified. Please open the study again from Prolific."
    """Shown when a link's signature is missing, wrong or expired, or cannot be checked."""
    already_taken: Phrase = (
        "This id has already been used for the study. To go on, use your personal link "
        "or the browser that you began in, or ask the researcher for a link."
    )
    """Shown when an id comes a second time, from another browser."""
    cannot_go_on: Phrase = "If you cannot take part, you can leave this way."
    """Shown above the code for those who are turned away."""
    who: Phrase = "Someone has already begun this study in this browser. Were you the last one to take it here?"
    """Asked on a later visit by a link with no id."""
    same_person: Phrase = "Yes, that was me"
    """The button that goes on as that person."""
    new_person: Phrase = "No, I am someone else"
    """The button that starts afresh."""
    someone_else: Phrase = "Someone else's turn?"
    """The button at the foot of each page that asks this, on a link with no id."""
    personal_link: Phrase = "Your personal link"
    """At the foot of each page, after consent."""
    keep_link: Phrase = (
        "Keep this link to yourself. In any browser, it lets you go on with the study or delete your data."
    )
    """Shown above that link."""
    old_link: Phrase = "This link no longer works. Use your newest link, or contact the researcher."
    """Shown for a personal link that has been replaced or cut short."""
    changed: Phrase = "The study has changed since this page was loaded. Please read it again."
    """Shown when the consent text or the status changes while someone reads it."""
    failed: Phrase = "Something went wrong. The answers that the server has received are safe."
    """Shown on an unexpected fault."""
    saved: Phrase = "All your answers have been saved."
    """Shown at the end."""
    code: Phrase = "Your completion code"
    """The label of the completion code."""
    leave: Phrase = "Return to the site that invited you"
    """The link back to the recruiter."""
    no_code: Phrase = "This visit has no completion code. If you expected one, please contact the researcher."
    """Shown at the end of a preview of an open study, and after trials that no person can have given."""
    credit_pending: Phrase = (
        "Your credit is not confirmed yet. To get it, follow the link below before you close this page."
    )
    """Shown at the end until SONA has granted the credit."""
    credit_granted: Phrase = "Your credit has been granted. You can close this page."
    """Shown in place of that and of the link, once it has."""
    withdraw: Phrase = "Withdraw and delete my data"
    """The button at the foot of each page."""
    withdraw_question: Phrase = "This ends the study and deletes all your answers. It cannot be undone."
    """Asked before withdrawing."""
    withdraw_bonus: Phrase = "A bonus that has not yet been paid can then no longer be paid."
    """Added to that in a study with a bonus."""
    keep: Phrase = "Keep my data"
    """The button that cancels a withdrawal."""
    withdrawing: Phrase = (
        "Your data have not been deleted yet. Keep this page open until it says that they have. "
        "If you must close it, open the study in this browser again when you are online."
    )
    """Shown until the server has answered a withdrawal."""
    withdrawn: Phrase = "Your data have been deleted."
    """Shown after withdrawing."""
    not_withdrawn: Phrase = (
        "Your data could not be deleted from this page, which no longer has access to them. "
        "Use your newest link, or ask the researcher to delete them."
    )
    """Shown when a withdrawal comes from a browser that a new link has replaced."""
    preview: Phrase = "Preview: these answers will not be counted."
    """The banner of a preview."""
    unpaid_preview: Phrase = (
        "This link opens a preview, which is neither counted nor paid. "
        "To take part, open the study again from the site that invited you."
    )
    """Shown before consent in a preview that comes by a recruiter's link."""
    needs_javascript: Phrase = "This study needs JavaScript and a recent browser."
    """Shown when scripts cannot run."""

    @field_validator("*")
    @classmethod
    def known_placeholders(cls, phrase: str, info: ValidationInfo) -> str:
        known = PLACEHOLDER.findall(cls.model_fields[info.field_name or ""].default)
        if unknown := [name for name in PLACEHOLDER.findall(phrase) if name not in known]:
            offer = ", ".join(f"{{{name}}}" for name in known) or "none"
            raise ValueError(f"{{{unknown[0]}}} cannot be filled in here. Placeholders for this phrase: {offer}")
        return phrase


class Text(Section):
    title: Phrase = "Visual categorisation study"
    """The title that participants see. The study's own title could give its hypothesis away."""
    language: str = Field("en", pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$", max_length=35)
    """The language's tag, such as en, de or ar."""
    right_to_left: bool = False
    """Whether the language is written from right to left."""
    consent: Markdown = CONSENT
    """Markdown. {minutes}, {categories}, {block_trials}, {needed}, {max_blocks} and {bonus} are filled in."""
    instructions: Markdown = INSTRUCTIONS
    """Markdown, shown before the first block, with the same placeholders."""
    debrief: Markdown = DEBRIEF
    """Markdown, shown to those who finish the test."""
    missed_criterion: Markdown = MISSED_CRITERION
    """Markdown, shown to those who do not reach the test."""
    words: Words = Words()
    """Every other word on the participant's pages."""
