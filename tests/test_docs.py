import re
import subprocess
import sys
from pathlib import Path

from viewfold import Library
from viewfold.library.queries import METHODS
from viewfold.photos import names

DOCS = Path(__file__).parents[1] / "docs"


def test_the_python_example_runs(real_photos, tmp_path):
    (tmp_path / "photos").symlink_to(real_photos)
    (tmp_path / "example.py").write_text(
        re.search(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.DOTALL)[1]
    )
    assert "Verified, with" in subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True)
    with Library(tmp_path / "my-library") as library:
        assert library.tags() == {"motorcycle": 2}


def test_every_method_and_extension_is_documented():
    assert set(re.findall(r"`([\w-]+)`", (DOCS / "search.md").read_text("utf-8"))) >= METHODS.keys()
    assert set(re.findall(r"\w+", (DOCS / "photos.md").read_text("utf-8"))) >= names.PHOTO
