"""Speaker encoders: a recording as a vector that says who is speaking."""

from typing import TYPE_CHECKING

from transmodal import registry

if TYPE_CHECKING:
    from transmodal.speakers.base import SpeakerEncoder


def load_speaker_encoder(name: str) -> SpeakerEncoder:
    """`name` is KIND or KIND:MODEL."""
    kind, _, model = name.partition(":")
    encoder: SpeakerEncoder = registry.get("speakers", kind)(model).eval()
    return encoder
