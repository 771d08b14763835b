"""The Gradio app of `clinorm demo` and of the Space. A note lives only in the browser and in memory."""

import base64
import io
from functools import partial
from html import escape
from pathlib import PurePosixPath
from typing import Any

import gradio as gr

from clinorm.formats.html import html_parts
from clinorm.formats.records import json_line
from clinorm.formats.sources import SourceFile
from clinorm.modeling.errors import InputError
from clinorm.modeling.modeling_composite import ClinormModel

_MOST_CHARACTERS = 200_000
_EXAMPLE = (
    "Mujer de 67 años que consulta por disnea de esfuerzo, tos seca y pérdida de peso. Niega fiebre y dolor torácico. "
    "La biopsia confirma un adenocarcinoma pobremente diferenciado, con posibles metástasis hepáticas."
)
# Gradio's own upload and download components keep files on the server's disk, so the browser does both jobs.
_PICK_FILE = """() => new Promise(resolve => {
    const input = Object.assign(document.createElement("input"), {type: "file", accept: ".txt,text/plain"});
    input.oncancel = () => resolve("");
    input.onchange = () => {
        const reader = new FileReader();
        reader.onload = () => resolve(reader.result.split(",").pop());
        reader.readAsDataURL(input.files[0]);
    };
    input.click();
})"""
_SAVE_FILE = """line => {
    const href = URL.createObjectURL(new Blob([line], {type: "application/x-ndjson"}));
    Object.assign(document.createElement("a"), {href, download: "entities.jsonl"}).click();
}"""


def build_demo(nlp: Any) -> gr.Blocks:
    model = nlp.model
    if not hasattr(model, "annotate") and not hasattr(model, "link"):
        raise InputError(f"a {model.config.model_type} model has nothing to show: pass a tagger, linker or composite")
    linkers = {label: model.linker(label) for label in model.linker_labels} if isinstance(model, ClinormModel) else {}
    with gr.Blocks(title="clinorm", analytics_enabled=False) as app:
        gr.Markdown("# clinorm\nClinical notes in, coded entities out. Nothing is stored. Not a medical device.")
        if hasattr(model, "annotate"):
            with gr.Tab("Annotate a note"):
                _note_tab(nlp)
        if linkers or hasattr(model, "link"):
            with gr.Tab("Link a term"):
                _term_tab(nlp, linkers or {"concepts": model})
    return app  # type: ignore[no-any-return]


def launch(nlp: Any, address: str, port: int | None = None) -> None:
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"])  # no web fonts
    build_demo(nlp).launch(
        server_name=address,
        server_port=port,
        share=False,
        ssr_mode=False,
        enable_monitoring=False,
        max_file_size=1,
        theme=theme,
        css=str(html_parts().style()),
        footer_links=[],
    )


def _note_tab(nlp: Any) -> None:
    def annotate(text: str) -> tuple[str, str, gr.Button]:
        if len(text) > _MOST_CHARACTERS:
            raise gr.Error(
                f"The demo takes {_MOST_CHARACTERS:,} characters: use clinorm annotate.", print_exception=False
            )
        entities = nlp(text)
        line = json_line({"id": "note", "entities": entities})
        return str(html_parts().note(text, entities)), line, gr.Button(interactive=True)

    def open_upload(encoded: str) -> tuple[Any, ...]:
        if not encoded:
            return (gr.skip(),) * 4
        data = base64.b64decode(encoded)
        try:
            text = SourceFile(PurePosixPath("note"), "The file", len(data), partial(io.BytesIO, data)).read_text()
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from None
        return text, *annotate(text)

    note = gr.Textbox(_EXAMPLE, label="Note", lines=4)
    with gr.Row():
        run, upload = gr.Button("Annotate", variant="primary"), gr.Button("Open a text file")
        download = gr.Button("Download JSONL", interactive=False)
    shown, encoded, result = gr.HTML(), gr.Textbox(visible=False), gr.Textbox(visible=False)
    run.click(annotate, note, [shown, result, download])
    upload.click(open_upload, encoded, [note, shown, result, download], js=_PICK_FILE)
    download.click(None, result, js=_SAVE_FILE)


def _term_tab(nlp: Any, linkers: dict[str, Any]) -> None:
    def link(term: str, label: str) -> str:
        [found] = nlp.postprocess(linkers[label].link([term]))
        answer = escape(f"{found['code']} {found['name'] or ''}") if found["code"] else "No code is likely enough"
        return f'<div class="clinorm"><h3>{answer}</h3>{html_parts().candidates(found)}</div>'

    term = gr.Textbox(label="Term", placeholder="dolor de cabeza")
    label = gr.Radio(list(linkers), value=next(iter(linkers)), label="Linker", visible=len(linkers) > 1)
    run, shown = gr.Button("Link", variant="primary"), gr.HTML()
    gr.on([run.click, term.submit], link, [term, label], shown)
