"""What is learned from the whole library rather than from one photo."""

from viewfold.library import stages
from viewfold.library.spaces import Space
from viewfold.library.storage import Storage
from viewfold.progress import Job, Progress
from viewfold.store import files, identity


def tidy(storage: Storage, job: Job) -> None:
    """Drop what no file needs any more, and leave the search structures ready. The caller holds the index lock."""
    job.report(Progress("Finishing"))
    identity.forget_orphans(storage.catalogue)
    needed = files.contents(storage.catalogue)
    for shelf in storage.shelves.values():
        shelf.keep_only(needed)
    for kind in (stages.DINOV2, stages.SIGLIP):
        job.check()
        Space(storage.shelves[kind], storage.derived).refresh(exact=True)
