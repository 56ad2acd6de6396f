"""What `eyetoeye study` prints about the user's images."""

from collections.abc import Iterator

from app.design.definition import Stimuli
from app.phrases import some
from app.studies.images.image_review import review_images
from app.studies.images.image_sets import ImageSet

EXAMPLES = 3


def review_lines(image_set: ImageSet, section: Stimuli, *, all_files: bool) -> Iterator[str]:
    review = review_images(image_set, section)
    yield from review.summary
    shown = review.groups if all_files else review.groups[:EXAMPLES]
    for group in shown:
        files = [f"{image.file} (by {way})" if way else image.file for image, _, way in group.versions]
        yield f"One picture: {some(files, len(files) if all_files else EXAMPLES)}"
    for reason, files_with_details in review.left_out_by_reason().items():
        heading = f"Left out, as {reason} ({len(files_with_details):,}):"
        named = [f"{file} ({detail})" if detail else file for file, detail in files_with_details]
        yield "\n  ".join([heading, *named]) if all_files else f"{heading} {some(named, EXAMPLES)}"
    if not all_files and (review.groups or len(review.left_out) > EXAMPLES):
        yield "`eyetoeye study check --all-files` lists them all."
    if review.groups:
        yield "To regroup them, correct the picture column that `eyetoeye study check --write-manifest FILE` writes."
    yield from (f"Note: {note}" for note in image_set.notes)
