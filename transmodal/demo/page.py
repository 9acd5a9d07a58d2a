"""Builds the page from the tabs in `transmodal.demos`, and serves it."""

import html
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from transmodal import load, registry
from transmodal.bundle import Bundle
from transmodal.errors import InputError
from transmodal.report import Picture

_LOOPBACK = ("127.0.0.1", "localhost")
_LARGEST_UPLOAD = "200mb"


@dataclass(frozen=True)
class Tab:
    """What a function in `transmodal.demos` is given, to lay out Gradio's components."""

    system: Any
    folder: Path  # Gradio serves it, and it is deleted at the end.
    database: Path | None

    def new_file(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder), name)

    def on(
        self,
        event: Callable[..., Any],
        work: Callable[..., Any],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        **options: Any,
    ) -> None:
        """Bad input becomes a message on the page."""
        import gradio

        @wraps(work)
        def answer(*values: Any) -> Any:
            try:
                return work(*values)
            except InputError as error:
                # Gradio stores each upload in a folder of its own, and shows messages as HTML.
                words = str(error)
                for upload in self.folder.iterdir():
                    words = words.replace(f"{upload}/", "")
                raise gradio.Error(html.escape(words), print_exception=False) from None

        event(answer, list(inputs), list(outputs), concurrency_id="models", **options)


def given(upload: str | None, what: str) -> Path:
    if not upload:
        raise InputError(f"give {what} first")
    return Path(upload)


def svg_element(svg: bytes, description: str) -> str:
    address = Picture(svg, media_type="image/svg+xml").address
    return f'<img src="{address}" alt="{html.escape(description)}" style="width: 100%">'


@contextmanager
def serving(
    models: Sequence[str | os.PathLike[str]],
    host: str = "127.0.0.1",
    port: int | None = None,
    database: Path | None = None,
    device: str | None = None,
) -> Iterator[str]:
    """Serve the page, and yield its address. Uploads are deleted when the block ends."""
    kinds = [_kind(model) for model in models]
    if database and "water" not in kinds:
        raise InputError("--database needs a soft sensor among the models")
    folder = Path(tempfile.mkdtemp(prefix="transmodal-demo-"))
    os.environ |= {"GRADIO_TEMP_DIR": str(folder), "GRADIO_ANALYTICS_ENABLED": "False"}
    import gradio
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    page = gradio.Blocks(
        title="transmodal", fill_width=True, analytics_enabled=False, delete_cache=(600, 3600)
    )
    try:
        with page:
            gradio.Markdown("# transmodal")
            for index, (model, kind) in enumerate(zip(models, kinds, strict=True)):
                draw = registry.get("demos", kind)
                number = f" {kinds[: index + 1].count(kind)}" * (kinds.count(kind) > 1)
                system = load(model, **({} if kind == "water" else {"device": device}))
                with gradio.Tab(draw.__doc__ + number):
                    gradio.HTML(f"Model: <code>{html.escape(os.fspath(model))}</code>")
                    draw(Tab(system, folder, database))
        # Otherwise a web site could reach the page through a name of its own for 127.0.0.1.
        hosts = _LOOPBACK if host in _LOOPBACK else ["*"]
        yield page.launch(
            server_name=host,
            server_port=port,
            share=False,
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,
            mcp_server=False,
            footer_links=[],
            max_file_size=_LARGEST_UPLOAD,
            theme=gradio.themes.Default(font=["system-ui"], font_mono=["monospace"]),
            app_kwargs={"middleware": [Middleware(TrustedHostMiddleware, allowed_hosts=hosts)]},
        )[1]
    finally:
        page.close(verbose=False)
        shutil.rmtree(folder)


def _kind(model: str | os.PathLike[str]) -> str:
    kind = str(Bundle.open(os.fspath(model)).config.get("system"))
    if kind not in registry.names("demos"):
        raise InputError(f"{model}: is a {kind} model, which has no page")
    return kind
