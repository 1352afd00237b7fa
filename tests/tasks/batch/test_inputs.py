from pathlib import Path

import pytest

from stumpc import Error
from stumpc.tasks.batch.inputs import gather

NAMES = ["set/my photo, 1.jpg", "set/sub/größe.PNG"]
LISTS = {
    "plain": "my photo, 1.jpg\nsub/größe.PNG",
    "from the current folder": "set/my photo, 1.jpg\n./set/sub/größe.PNG\n",
    "windows": '\ufeff"my photo, 1.jpg"\r\n\r\nsub\\größe.PNG \r\n',
    "old mac": "my photo, 1.jpg\rsub/größe.PNG\r",
    "comments": "# all.jpg\n  my photo, 1.jpg\n# more\nsub/größe.PNG\n",
    "heading": 'Image\n"my photo, 1.jpg"\nsub/größe.PNG\n',
    "title": "Trip;;\n\nid;file;n\n1;my photo, 1.jpg;2\n;;\n2;sub/größe.PNG;3\n",
    "boxes": 'image,x\n"my photo, 1.jpg",1\n"my photo, 1.jpg",2\nsub/größe.PNG,3\n',
    "tabs": "7\tmy photo, 1.jpg\n8\tsub/größe.PNG\n",
    "labels": '"my photo, 1.jpg" 0\nsub/größe.PNG 1\n',
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set/sub").mkdir(parents=True)
    for name in NAMES:
        Path(name).touch()


def listed(content):
    Path("set/list.TXT").write_bytes(content.encode() if isinstance(content, str) else content)
    return gather([Path("set/list.TXT")])


@pytest.mark.parametrize("style", LISTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_lists_as_people_save_them(style, encoding):
    text = LISTS[style] if encoding == "utf-8" else LISTS[style].removeprefix("\ufeff")
    assert listed(text.encode(encoding)) == NAMES


def test_what_a_list_names_in_vain_stays_to_be_reported():
    assert listed('gone.jpg\nsub/größe.PNG\n"open\nlast') == ["gone.jpg", NAMES[1], "open", "last"]
    assert listed("1,sub/größe.PNG\nshort.jpg\n") == [NAMES[1], "short.jpg"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "names no images"), ("a,b\n1,2", "names no images"), (b"PK\3\4\0", "not plain text")],
)
def test_a_wrong_list_is_named(content, cause):
    with pytest.raises(Error, match=f"list.TXT: .*{cause}"):
        listed(content)


def test_inputs_keep_their_order_and_come_once():
    assert gather(map(Path, [NAMES[1], "set", "./set/sub"])) == NAMES[::-1]
    Path("empty").mkdir()
    with pytest.raises(Error, match="empty: the folder holds no images"):
        gather([Path("empty")])
