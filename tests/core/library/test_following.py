"""What the user attached must stay with the photo, whatever other programs do to the files."""

import shutil

import pytest

from samples import listed, made_up, write, write_dng
from viewfold import ViewfoldError
from viewfold.photos.scan import Listing
from viewfold.store import rescan

NOON = "2021:06:01 10:00:00"


@pytest.fixture
def marked(library, root):
    """a.jpg and b.jpg, each tagged with its own letter."""
    write(root / "a.jpg", 1, taken=NOON)
    write(root / "b.jpg", 2)
    library.index(root, until="browse")
    for letter in "ab":
        library.add_tag(letter, root / f"{letter}.jpg")
    library.rate(4, root / "a.jpg")
    library.add_to_album("Trip", root / "a.jpg")

    def rescanned(base=root):
        library.index(until="browse")
        return {name: "".join(photo.tags) for name, photo in listed(library, base).items()}

    return rescanned


def test_a_move_keeps_everything_and_decodes_nothing(library, root, marked):
    before = library.photo(root / "a.jpg")
    (root / "sub").mkdir()
    (root / "a.jpg").rename(root / "sub" / "renamed.jpg")
    assert library.index(until="browse").decoded == 0
    after = library.photo(root / "sub" / "renamed.jpg")
    assert (after.id, after.tags, after.rating, library.albums()) == (before.id, ("a",), 4, {"Trip": 1})
    assert len(library.photos()) == 2


def test_an_edit_keeps_everything_and_renews_the_thumbnail(library, root, marked):
    before = library.photo(root / "b.jpg")
    old = library.thumbnail(before)
    write(root / "b.jpg", made_up(2).rotate(90, expand=True))
    assert marked() == {"a.jpg": "a", "b.jpg": "b"}
    after = library.photo(root / "b.jpg")
    assert (after.id, after.width) == (before.id, 120)
    assert library.stored_thumbnail(after) not in (old, None)
    assert library.stored_thumbnail(before) is None


def test_swapped_names_swap_nothing_else(root, marked):
    for old, new in ("ac", "ba", "cb"):
        (root / f"{old}.jpg").rename(root / f"{new}.jpg")
    assert marked() == {"a.jpg": "b", "b.jpg": "a"}


def test_renumbering_gives_a_new_photo_no_tags(root, marked):
    (root / "b.jpg").rename(root / "c.jpg")
    (root / "a.jpg").rename(root / "b.jpg")
    write(root / "a.jpg", 3)
    assert marked() == {"a.jpg": "", "b.jpg": "a", "c.jpg": "b"}


def test_an_edit_after_a_backup_keeps_tags_on_both(root, marked):
    shutil.copy(root / "a.jpg", root / "backup.jpg")
    write(root / "a.jpg", 3, taken=NOON)
    assert marked() == {"a.jpg": "a", "backup.jpg": "a", "b.jpg": "b"}


def test_an_edit_that_is_also_copied(root, marked):
    shutil.copy(write(root / "b.jpg", 3), root / "0.jpg")
    assert marked() == {"0.jpg": "b", "a.jpg": "a", "b.jpg": "b"}


def test_a_move_and_an_edit_at_once(root, marked):
    (root / "a.jpg").unlink()
    write(root / "2021" / "a.jpg", 3, taken=NOON)
    write(root / "other" / "a.jpg", 4, taken="2022:01:01 00:00:00")
    assert marked() == {"2021/a.jpg": "a", "other/a.jpg": "", "b.jpg": "b"}


def test_copies_share_work_and_tags_until_one_is_edited(library, root, marked):
    shutil.copy(root / "b.jpg", root / "c.jpg")
    assert library.index(until="quick").decoded == 2
    library.add_tag("x", root / "c.jpg")
    assert marked() == {"a.jpg": "a", "b.jpg": "bx", "c.jpg": "bx"}
    best, _ = library.search(root / "c.jpg")
    assert (best.photo.name, best.copies) == ("b.jpg", (root / "c.jpg",))
    write(root / "c.jpg", 3)
    marked()
    library.remove_tag("x", root / "b.jpg")
    assert marked() == {"a.jpg": "a", "b.jpg": "b", "c.jpg": "bx"}


def test_tags_wait_for_a_deleted_or_damaged_photo_until_purged(library, root, marked):
    data = (root / "b.jpg").read_bytes()
    for purge, tags in ((False, "b"), (True, "")):
        (root / "b.jpg").write_text("half written")
        assert marked()["b.jpg"] == "b"
        (root / "b.jpg").unlink()
        assert marked() == {"a.jpg": "a"}
        if purge:
            assert library.purge() == 1
        (root / "b.jpg").write_bytes(data)
        assert marked()["b.jpg"] == tags


def test_raw_and_jpeg_are_one_photo(library, root, marked):
    write_dng(root / "A.DNG", made_up(1), NOON)
    write_dng(root / "b.dng", made_up(5), NOON)
    write(root / "b.jpg", 2, taken="2009:01:01 00:00:00")
    assert marked() == {"a.jpg": "a", "A.DNG": "a", "b.jpg": "b", "b.dng": ""}
    assert library.index(until="quick").decoded == 3
    assert [photo.name for photo in library.copies(library.photo(root / "a.jpg"))] == ["A.DNG", "a.jpg"]
    (root / "a.jpg").unlink()
    assert marked()["A.DNG"] == "a"
    assert library.stored_thumbnail(library.photo(root / "A.DNG"))


def test_a_raw_file_stands_in_for_a_damaged_jpeg(library, root):
    write_dng(root / "a.dng", made_up(1), NOON)
    (root / "a.jpg").write_bytes(write(root / "a.jpg", 1, taken=NOON).read_bytes()[:1500])
    library.index(root, until="browse")
    assert library.photo(root / "a.jpg").state == "failed"
    assert library.stored_thumbnail(library.photo(root / "a.dng"))


@pytest.mark.parametrize("leave_mount_point", [False, True])
def test_an_unplugged_root_is_offline_and_loses_nothing(library, root, marked, leave_mount_point):
    library.index(until="quick")
    away = root.rename(root.with_name("away"))
    if leave_mount_point:
        root.mkdir()
    assert {photo.state for photo in library.photos()} == {"offline"}
    assert library.index(root).roots[0].offline
    assert marked() == {"a.jpg": "a", "b.jpg": "b"}
    assert [folder.path for folder in library.problems().folders] == [root]
    assert library.thumbnail(library.search(root / "a.jpg")[0].photo)
    away.replace(root)
    assert library.index(until="quick").decoded == 0
    assert {photo.state for photo in library.photos()} == {"ok"}


@pytest.mark.parametrize("emptied", [False, True])
def test_a_linked_drive_goes_offline_but_a_removed_link_is_forgotten(library, root, marked, emptied):
    drive = write(root.parent / "drive" / "deep" / "c.jpg", 3).parent.parent
    (root / "link").symlink_to(drive)
    marked()
    drive.rename(drive.with_name("away"))
    if emptied:
        drive.mkdir()
    marked()
    assert library.photo(root / "link/deep/c.jpg").state == "offline"
    (root / "link").unlink()
    assert marked() == {"a.jpg": "a", "b.jpg": "b"}


@pytest.mark.parametrize("afterwards", [[], [Listing("nas/")], [Listing("nas/", problem="Permission denied")]])
def test_a_mount_inside_a_root_goes_offline(library, root, marked, afterwards):
    top, mounted = Listing("", empty=False), Listing("nas/", [("c.jpg", 1, 1)], empty=False, reached="mount")
    for listings, state in (([mounted], "ok"), (afterwards, "offline"), (afterwards, "offline"), ([mounted], "ok")):
        rescan.apply_walk(library._catalogue, 1, root, [top, *listings], 9)
        assert library.photo(root / "nas/c.jpg").state == state


def test_relocating_costs_nothing_and_a_wrong_place_is_refused(library, root, marked, tmp_path):
    new = root.rename(tmp_path / "new")
    with pytest.raises(ViewfoldError, match="does not hold the photos"):
        library.relocate_root(root, write(tmp_path / "wrong" / "z.jpg", 9).parent)
    library.relocate_root(root, new)
    assert library.index(until="browse").decoded == 0
    assert marked(new) == {"a.jpg": "a", "b.jpg": "b"}


def test_roots_never_overlap(library, root, marked, tmp_path):
    library.index(write(root / "sub" / "c.jpg", 3).parent, until="browse")
    assert [found.path for found in library.roots()] == [root]
    assert library.index(tmp_path, until="browse").decoded == 0
    assert [found.path for found in library.roots()] == [tmp_path]
    assert marked() == {"a.jpg": "a", "b.jpg": "b", "sub/c.jpg": ""}


def test_a_hidden_folder_can_be_a_root_inside_another(library, root, marked):
    library.add_root(write(root / ".private" / "c.jpg", 3).parent)
    assert marked() == {"a.jpg": "a", "b.jpg": "b", ".private/c.jpg": ""}
    assert library.photo(root / ".private" / "c.jpg").state == "ok"


def test_removing_a_root_drops_its_pictures_but_not_its_tags(library, root, marked):
    photo = library.photo(root / "a.jpg")
    library.remove_root(root)
    assert (library.photos(), library.stored_thumbnail(photo), library.tags()) == ([], None, {})
    library.add_root(root)
    assert marked() == {"a.jpg": "a", "b.jpg": "b"}
