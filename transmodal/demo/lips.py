"""A clip in, its words out."""

import gradio

from transmodal.demo.page import Tab, given


def lips(tab: Tab) -> None:
    """Read lips"""

    def lipread(upload: str | None) -> str:
        return tab.system.lipread(given(upload, "a clip")) or "(nothing is said)"

    with gradio.Row():
        with gradio.Column():
            # Mirroring a recording, or dropping its sound, would need the ffmpeg program.
            camera = gradio.WebcamOptions(mirror=False)
            clip = gradio.Video(label="Clip", webcam_options=camera, include_audio=True, height=320)
            button = gradio.Button("Read", variant="primary")
        words = gradio.Textbox(label="What is said", lines=3, interactive=False)
    tab.on(button.click, lipread, [clip], [words])
