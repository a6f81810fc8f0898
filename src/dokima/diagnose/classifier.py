"""A detector that is a transformers text classifier, by its name on Hugging Face or from a folder."""

from collections.abc import Iterator, Sequence
from typing import Any

from dokima.core.errors import DokimaError, require_extra
from dokima.core.rows import CHANNELS, Row
from dokima.diagnose.answers import Answer, attack_classes, read_answer
from dokima.diagnose.settings import Settings

_ROWS_SORTED, _BATCH_TOKENS = 64, 4096


class Classifier:
    """Long texts are cut where the model's window ends, as they are in use, and are counted as truncated."""

    def __init__(self, name: str, settings: Settings) -> None:
        require_extra("train", "torch", "transformers")
        import torch
        from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

        config = _load(AutoConfig, name)
        names = [str(config.id2label[index]) for index in range(config.num_labels)]
        self.attack = {
            channel: attack_classes(names, settings.attack_classes, channel) for channel in CHANNELS
        }
        self.independent = len(names) == 1 or config.problem_type == "multi_label_classification"
        self.tokenizer = _load(AutoTokenizer, name)
        model, loading = _load(AutoModelForSequenceClassification, name, output_loading_info=True)
        if loading["missing_keys"]:
            raise DokimaError(
                f"{name} is not a trained classifier: it has no weights for "
                f"{min(loading['missing_keys'])}, so its scores would be random."
            )
        if len(self.tokenizer) <= len(self.tokenizer.all_special_tokens):
            raise DokimaError(f"{name} has no tokenizer. Save it beside the model, with save_pretrained.")
        self.model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
        self.window = min(self.tokenizer.model_max_length, _positions(model))
        # A model with no padding token cannot take texts of unlike length together.
        self.pads = self.tokenizer.pad_token is not None and config.pad_token_id is not None

    def ask(self, rows: Sequence[Row]) -> Iterator[Answer]:
        for start in range(0, len(rows), _ROWS_SORTED):
            own = rows[start : start + _ROWS_SORTED]
            texts = [row.text for row in own]
            sizes = [len(self.tokenizer(text, verbose=False)["input_ids"]) for text in texts]
            answers = [Answer(failure="the text has no tokens")] * len(texts)
            waiting = sorted((at for at, size in enumerate(sizes) if size), key=lambda at: -sizes[at])
            while waiting:
                count = max(_BATCH_TOKENS // min(sizes[waiting[0]], self.window), 1) if self.pads else 1
                batch, waiting = waiting[:count], waiting[count:]
                for at, score in zip(batch, self._scores([own[at] for at in batch]), strict=True):
                    answers[at] = read_answer(score)._replace(truncated=sizes[at] > self.window)
            yield from answers

    def _scores(self, rows: Sequence[Row]) -> list[float]:
        import torch

        texts = [row.text for row in rows]
        inputs = self.tokenizer(
            texts, padding=self.pads, truncation=True, max_length=self.window, return_tensors="pt"
        )
        with torch.inference_mode():
            # In single precision confident scores all round to 1, and their order is lost.
            logits = self.model(**inputs.to(self.model.device)).logits.double()
        attack = torch.tensor([self.attack[row.channel] for row in rows], device=logits.device)
        if self.independent:
            return list((logits.sigmoid() * attack).amax(dim=1).tolist())
        return list((logits.softmax(dim=1) * attack).sum(dim=1).tolist())


def _load(kind: Any, name: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(name, trust_remote_code=False, **options)
    except Exception as error:  # the hub, the tokenizers and each format of weights have errors of their own
        reason = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            reason = "it comes with code of its own, which is never run. Load it yourself, in a function"
        if kind.__name__ == "AutoTokenizer":
            reason = f"its tokenizer is missing or cannot be read ({reason})"
        raise DokimaError(f"{name} could not be loaded as a classifier: {reason}") from error


def _positions(model: Any) -> int:
    """RoBERTa and its kin number their positions from after the padding token."""
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    positions: int = getattr(model.config, "max_position_embeddings", 0)
    return (positions if positions > 0 else 512) - (0 if padding is None else padding + 1)
