"""Speech in, speech out."""

import gradio

from transmodal.demo.page import Tab, given
from transmodal.errors import InputError
from transmodal.media import write_wav

_AS_SAID = "the same language"


def recording(label: str) -> gradio.Audio:
    """Without Gradio's share button, which would upload it to Hugging Face."""
    return gradio.Audio(label=label, sources=["upload", "microphone"], type="filepath", buttons=[])


def speech(tab: Tab) -> None:
    """Translate speech"""
    system, about = tab.system, tab.system.description
    targets = [each for each in system.languages if about.translator and _is_target(tab, each)]

    def translate(upload: str | None, to: str, voice: str | None) -> str:
        path, output = given(upload, "a recording"), tab.new_file("speech.wav")
        if to == _AS_SAID:
            write_wav(output, [system.resynthesize(path, voice)])
        else:
            write_wav(output, [system.translate(path, to, voice=voice)])
        return str(output)

    with gradio.Row():
        with gradio.Column():
            source = recording("Speech")
            to = gradio.Radio([*targets, _AS_SAID], value=[*targets, _AS_SAID][0], label="Into")
            with gradio.Accordion("In another voice", open=False, visible=system.takes_voices):
                voice = recording("Voice")
            button = gradio.Button("Translate", variant="primary")
        heard = gradio.Audio(
            label="Translation", interactive=False, autoplay=True, buttons=["download"]
        )
    tab.on(button.click, translate, [source, to, voice], [heard])


def _is_target(tab: Tab, language: str) -> bool:
    try:
        tab.system.check_direction(language, None)
    except InputError:
        return False
    return True
