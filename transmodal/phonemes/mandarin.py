"""Mandarin as pinyin initials and finals. Tones are left out, since lips do not show them."""


def initials_and_finals(text: str) -> tuple[str, ...]:
    from pypinyin import Style, lazy_pinyin

    initials, finals = (
        lazy_pinyin(text, style, errors="ignore") for style in (Style.INITIALS, Style.FINALS)
    )
    return tuple(
        part for syllable in zip(initials, finals, strict=True) for part in syllable if part
    )
