"""The chain's captioner, synthesiser and recogniser."""

import gradio

from transmodal.demo.page import Tab, given
from transmodal.demo.speech import recording
from transmodal.media import write_wav


def chain(tab: Tab) -> None:
    """Caption a picture"""

    def caption(upload: str | None) -> tuple[str, str | None]:
        if not (text := tab.system.caption(given(upload, "a picture"))):
            return "(no caption)", None
        write_wav(output := tab.new_file("caption.wav"), [tab.system.say(text)])
        return text, str(output)

    def transcribe(upload: str | None) -> str:
        return tab.system.transcribe(given(upload, "a recording")) or "(nothing is said)"

    with gradio.Row():
        with gradio.Column():
            picture = gradio.Image(label="Picture", type="filepath", image_mode=None, height=240)
            button = gradio.Button("Caption", variant="primary")
        with gradio.Column():
            words = gradio.Textbox(label="Its caption", interactive=False)
            spoken = gradio.Audio(
                label="Said by the model", interactive=False, buttons=["download"]
            )
    tab.on(button.click, caption, [picture], [words, spoken])
    with gradio.Accordion("Speech to text", open=False), gradio.Row():
        with gradio.Column():
            speech, button = recording("Spoken caption"), gradio.Button("Transcribe")
        transcript = gradio.Textbox(label="Transcript", interactive=False)
    tab.on(button.click, transcribe, [speech], [transcript])
