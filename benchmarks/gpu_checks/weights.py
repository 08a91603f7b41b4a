"""The default models or, where they cannot be fetched, random weights of the same shapes."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from storyreel import ModelError
from storyreel.core.settings import Settings
from storyreel.models.files import ModelFiles


def word_tokenizer(words: list[str]) -> transformers.PreTrainedTokenizerFast:
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, words[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=words[0])


def save_siglip(folder: Path) -> None:
    """Queries never run on the GPU, so the text tower is a token one."""
    config = transformers.SiglipConfig(text_config={"num_hidden_layers": 1, "vocab_size": 100})
    transformers.SiglipModel(config).save_pretrained(folder)
    (folder / "tokenizer.model").touch()


def save_minilm(folder: Path) -> None:
    from sentence_transformers import SentenceTransformer

    config = transformers.BertConfig(hidden_size=384, num_hidden_layers=12, intermediate_size=1536)
    transformers.BertModel(config).save_pretrained(folder)
    word_tokenizer([f"w{number}" for number in range(config.vocab_size)]).save_pretrained(folder)
    SentenceTransformer(str(folder), device="cpu").save(str(folder), create_model_card=False)


def save_whisper(folder: Path) -> None:
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    languages = _LANGUAGE_CODES[:99]
    tasks = ("translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps")
    marks = [f"<|{mark}|>" for mark in ("endoftext", "startoftranscript", *languages, *tasks)]
    words = [*(f"w{number}" for number in range(50_256)), "", *marks]
    sizes = {"layers": 6, "attention_heads": 8, "ffn_dim": 2048}
    towers = {f"{tower}_{name}": size for tower in ("encoder", "decoder") for name, size in sizes.items()}
    model = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(d_model=512, **towers))
    with torch.no_grad():  # It is sure to hear English, so that the recogniser takes its usual course.
        decoder = model.model.decoder
        decoder.layer_norm.bias.copy_(100 * decoder.embed_tokens.weight[words.index("<|en|>")])
    model.save_pretrained(folder)
    word_tokenizer(words).save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    generation = {"lang_to_id": {f"<|{code}|>": words.index(f"<|{code}|>") for code in languages}}
    (folder / "generation_config.json").write_text(json.dumps(generation))


def save_parakeet(folder: Path) -> None:
    shape = {"num_mel_bins": 128, "attention_bias": False, "convolution_bias": False, "scale_input": False}
    config = transformers.ParakeetTDTConfig(encoder_config=shape)
    model = transformers.ParakeetForTDT(config)
    with torch.no_grad():  # It says "the" in every other frame, which takes as many steps as quick speech.
        model.joint.head.bias[[1, config.vocab_size + config.durations.index(2)]] = 50
    model.save_pretrained(folder)
    word_tokenizer(["<unk>", "▁the", *(f"▁w{number}" for number in range(2, config.vocab_size))]).save_pretrained(
        folder
    )


MAKERS: dict[str, Callable[[Path], None]] = {
    "picture_model": save_siglip,
    "sentence_model": save_minilm,
    "whisper": save_whisper,
    "parakeet": save_parakeet,
}


def model_for(kind: str, work: Path, name: str = "") -> tuple[ModelFiles, str]:
    """The files, and what to call them. Without a `name`, `kind` is the setting that has it."""
    settings = Settings()
    name, folder = name or getattr(settings, kind), work / kind
    if not folder.exists():
        try:
            files = ModelFiles(name, settings.cache_dir.expanduser())
            return ModelFiles(str(files.folder), work), name
        except ModelError:
            torch.manual_seed(0)
            MAKERS[kind](folder)
    return ModelFiles(str(folder), work), f"random weights shaped as {name}"
