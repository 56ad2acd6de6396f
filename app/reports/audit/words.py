"""An audit's findings in plain words."""

from collections.abc import Sequence

from ml.probes.audit import Finding
from ml.probes.cues import CUES

CAVEAT = (
    "A flagged cue is a way to score without the rule, for people and networks alike, unless it is the rule. "
    "The audit blocks nothing."
)


def conclusion(findings: Sequence[Finding]) -> str:
    """Sum up the findings of one condition."""
    chance = f"where guessing gets {_percent(findings[0].chance)}"
    flagged = sorted((each for each in findings if each.flagged), key=lambda each: -each.accuracy)
    if flagged:
        best, *others = flagged
        also = f" Also above chance: {', '.join(CUES[each.cue].title.lower() for each in others)}." if others else ""
        cue = CUES[best.cue].phrase
        return f"Going only by {cue} gets {_percent(best.accuracy)} of new images right, {chance}.{also}"
    best = max(findings, key=lambda each: each.high)
    if best.ruled_out:
        return f"No cue beats chance. None of those tried gets more than about {_percent(best.high)} right, {chance}."
    return (
        f"Too few images to tell. Going only by {CUES[best.cue].phrase} got {_percent(best.accuracy)} of {best.n:,} "
        f"held-out images right, and might get anything from {_percent(best.low)} to {_percent(best.high)}, {chance}."
    )


def _against_chance(finding: Finding) -> str:
    if finding.flagged:
        return "above chance"
    return "" if finding.ruled_out else "too few images to tell"


def as_text(findings: Sequence[Finding]) -> str:
    first = findings[0]
    rows = (
        f"  {CUES[each.cue].title:<20}{_percent(each.accuracy):>5}  ({_percent(each.low)} to {_percent(each.high)})"
        f"  {_against_chance(each)}".rstrip()
        for each in findings
    )
    heading = f"{first.stimulus_set} ({first.variant}), {first.condition}: {first.n:,} held-out images"
    return "\n".join([heading, *rows, conclusion(findings)])


def _percent(share: float) -> str:
    """Write a share, with a decimal if it is small: among hundreds of categories, chance would round to 0%."""
    return f"{share:.1%}" if 0 < share < 0.02 else f"{share:.0%}"
