"""Reordering by a language model, whose answers are checked for lost and invented words."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from transmodal import hub
from transmodal.errors import InputError
from transmodal.remote import post_json
from transmodal.reordering import Order, words
from transmodal.runtime import in_threads, pick_device

Chat = list[dict[str, str]]

_ATTEMPTS = 3
_ORDERS = {
    "sov": "subject-object-verb order, as in Korean",
    "svo": "subject-verb-object order, as in English",
}
_EXAMPLES = {
    "sov": ("The girl read a long book in the park.", "The girl the park in a long book read."),
    "svo": ("소녀가 공원에서 긴 책을 읽었다.", "소녀가 읽었다 긴 책을 공원에서."),
}


class _ChatReorderer:
    _AT_ONCE = 1

    def _answer(self, chat: Chat, most_tokens: int) -> str:
        raise NotImplementedError

    def reorder(self, texts: Sequence[str], language: str, order: Order) -> Iterator[str | None]:
        return in_threads(lambda text: self._checked(text, order), texts, self._AT_ONCE)

    def _checked(self, text: str, order: Order) -> str | None:
        task = (
            f"Put the words of each sentence in {_ORDERS[order]}. Use every word exactly as it is "
            "written. Do not translate, add or drop any. Answer with the sentence alone."
        )
        turns = zip(
            ("system", "user", "assistant", "user"), (task, *_EXAMPLES[order], text), strict=True
        )
        chat, wanted = (
            [{"role": role, "content": said} for role, said in turns],
            Counter(words(text)),
        )
        for _ in range(_ATTEMPTS):
            answer = " ".join(self._answer(chat, 16 + len(text.encode())).split())
            found = Counter(words(answer))
            if found == wanted:
                return answer
            faults = (("You lost", wanted - found), ("You added", found - wanted))
            complaint = " ".join(
                f"{what}: {' '.join(each.elements())}." for what, each in faults if each
            )
            chat += [
                {"role": "assistant", "content": answer},
                {"role": "user", "content": f"{complaint} Try again: {text}"},
            ]
        return None


class ServerReorderer(_ChatReorderer):
    """Any OpenAI-compatible server, at OPENAI_BASE_URL. It gets the texts, so has no default."""

    _AT_ONCE = 8

    def __init__(self, model: str) -> None:
        base, key = os.environ.get("OPENAI_BASE_URL"), os.environ.get("OPENAI_API_KEY")
        if not base or not model:
            raise InputError("openai:MODEL needs a model's name, and the server in OPENAI_BASE_URL")
        self._model, self._url = model, f"{base.rstrip('/')}/chat/completions"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def _answer(self, chat: Chat, most_tokens: int) -> str:
        body = {"model": self._model, "messages": chat, "temperature": 0, "max_tokens": most_tokens}
        reply = post_json(self._url, body, self._headers)
        try:
            return str(reply["choices"][0]["message"]["content"] or "")
        except (LookupError, TypeError) as error:
            raise InputError(f"{self._url}: did not answer with a chat completion") from error


class LocalReorderer(_ChatReorderer):
    """A chat model that transformers loads."""

    def __init__(self, model: str) -> None:
        from transformers import AutoModelForCausalLM, AutoTokenizer

        device = pick_device()
        dtype = "float32" if device.type == "cpu" else "auto"
        self._tokeniser = hub.pretrained(AutoTokenizer, model)
        if not self._tokeniser.chat_template:
            raise InputError(f"{model}: not a chat model")
        self._network = hub.pretrained(AutoModelForCausalLM, model, dtype=dtype).to(device)

    def _answer(self, chat: Chat, most_tokens: int) -> str:
        prompt = self._tokeniser.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
        ).to(self._network.device)
        tokens = self._network.generate(**prompt, max_new_tokens=most_tokens, do_sample=False)
        answer = tokens[0, prompt["input_ids"].shape[1] :]
        return str(self._tokeniser.decode(answer, skip_special_tokens=True))
