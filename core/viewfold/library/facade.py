"""`Library`: everything that Viewfold can do."""

from viewfold.library.attacking import Attacking
from viewfold.library.checking import Checking
from viewfold.library.discovering import Discovering
from viewfold.library.evaluating import Evaluating
from viewfold.library.grouping import Grouping
from viewfold.library.inspecting import Inspecting
from viewfold.library.mapping import Mapping
from viewfold.library.sidecars import Sidecars
from viewfold.library.studying import Studying
from viewfold.library.teaching import Teaching
from viewfold.library.touring import Touring


class Library(
    Inspecting, Evaluating, Checking, Grouping, Mapping, Discovering, Attacking, Studying, Teaching, Sidecars, Touring
):
    """A library of photos, kept in `folder` (by default the user's data folder) and created if need be.

    Any thread may call it, and other processes may use the same library at once. Heavy work runs
    in worker processes, which `close`, or the end of a `with` block, stops. Long calls take a
    `Job`, through which they report progress and are cancelled.
    """
