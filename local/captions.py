"""Photographs with captions, as Flickr30k, Flickr8k and COCO publish them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from transmodal.chain.partitions import Captioned
from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.files import read_json, read_text
from transmodal.pictures import read_picture
from transmodal.tables import read_table

_CAPTION_FILES = re.compile(r".*\.token(\.txt)?|captions.*\.(json|txt|csv|tsv)|results\.csv", re.I)
# The picture's name, any caption number, then the caption.
_LINE = re.compile(
    r'"?([^\t|,;#"]+\.(?:jpe?g|png))(?:#\d+)?"?\s*[\t|,;]\s*(?:\d+\s*[\t|,;]\s*)?(.*)', re.I
)


class CaptionedPhotos:
    provenance = "The photographs and captions are real; the speech is synthetic."

    @dataclass
    class Options(Settings):
        pass

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is None:
            raise InputError(
                "this recipe needs --corpus: a folder with pictures and their captions"
            )
        files = sorted(location.rglob("[!.]*"))
        self._lists = [
            each
            for each in files
            if _CAPTION_FILES.fullmatch(each.name) and "lemma" not in each.name
        ]
        self._pictures = {
            each.name.casefold(): each
            for each in files
            if each.suffix.lower() in (".jpg", ".jpeg", ".png")
        }
        if not self._lists:
            raise InputError(
                f"{location}: has no captions*.json, captions.txt, results.csv or *.token file"
            )

    def files(self) -> list[Path]:
        return [*self._lists, *self._pictures.values()]

    def captioned(self) -> Iterator[Captioned]:
        captions: dict[str, dict[str, None]] = defaultdict(dict)
        for path in self._lists:
            for name, caption in _coco(path) if path.suffix.lower() == ".json" else _flickr(path):
                if name.casefold() not in self._pictures:
                    raise InputError(f"{path}: names {name}, which is not in the folder")
                if any(map(str.isalnum, caption)):
                    captions[name.casefold()][" ".join(caption.split())] = None
        for name, own in captions.items():
            yield Captioned(name, list(own), partial(read_picture, self._pictures[name]))


def _coco(path: Path) -> list[tuple[str, str]]:
    stored = read_json(path)
    try:
        names = {each["id"]: Path(each["file_name"]).name for each in stored["images"]}
        return [
            (names[each["image_id"]], str(each["caption"] or "")) for each in stored["annotations"]
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: is not laid out as COCO's captions ({error!r})") from error


def _flickr(path: Path) -> list[tuple[str, str]]:
    """Other lines are headers, or Flickr8k's five for a picture that it lacks."""
    texts = read_text(path).split("\n")
    cells = (re.split(r'\s*[\t|,;"]\s*', each.strip().lower()) for each in texts[:50])
    if any({"image", "caption"} <= set(each) for each in cells):
        rows = read_table(path, ("image", "caption"))
        return [(Path(row["image"]).name, row["caption"]) for _, row in rows]
    lines = filter(None, (_LINE.fullmatch(each.strip()) for each in texts))
    if not (found := [(Path(each[1]).name, each[2].strip('"')) for each in lines]):
        raise InputError(f"{path}: has no lines of a picture's name and a caption")
    return found
