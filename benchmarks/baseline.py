"""The pipeline that a competent user assembles from the same models.

PySceneDetect's adaptive detector; one frame a second through transformers in fp32; faster-whisper in int8, batched,
greedy, behind voice detection; sentence-transformers; a flat FAISS index.
"""

from pathlib import Path

import av
import faiss
import numpy as np
import torch
from faster_whisper import BatchedInferencePipeline, WhisperModel
from PIL import Image
from scenedetect import AdaptiveDetector, detect
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer, SiglipImageProcessor

from storyreel.core.settings import Settings, usable_cores
from storyreel.models.loading import Models
from storyreel.models.speech.recognisers import DETECTOR, speech_files
from storyreel.models.speech.whisper import converted_folder
from storyreel.workflows.workspace import Workspace

BATCH = 16


class Baseline:
    def __init__(self, models: Models) -> None:
        self.siglip = AutoModel.from_pretrained(models.pictures.files.folder, dtype=torch.float32).eval()
        self.processor = SiglipImageProcessor.from_pretrained(models.pictures.files.folder)
        self.sentences = SentenceTransformer(str(models.sentences.files.folder), device="cpu")
        whisper = WhisperModel(
            str(converted_folder(speech_files(DETECTOR, Settings().cache_dir), with_encoder=True)),
            "cpu",
            compute_type="int8",
            cpu_threads=usable_cores(),
        )
        self.whisper = BatchedInferencePipeline(whisper)

    def shots(self, path: str) -> list[float]:
        return [start.seconds for start, _ in detect(path, AdaptiveDetector(), start_in_scene=True)]

    def pictures(self, path: str) -> faiss.Index:
        index, batch, due = faiss.IndexFlatIP(self.siglip.config.vision_config.hidden_size), [], 0.5
        with av.open(path) as container:
            container.streams.video[0].thread_type = "AUTO"
            for frame in container.decode(video=0):
                if frame.time >= due:
                    batch.append(frame.to_image())
                    due += 1
                if len(batch) == BATCH:
                    index.add(self._encode(batch))
                    batch = []
        if batch:
            index.add(self._encode(batch))
        return index

    def speech(self, path: str) -> list[str]:
        with av.open(path) as container:
            if not container.streams.audio:
                return []
            # faster-whisper's own decoding does not run on PyAV 19.
            resampler = av.AudioResampler("flt", "mono", 16_000)
            frames = (each for frame in container.decode(audio=0) for each in resampler.resample(frame))
            sound = np.concatenate([frame.to_ndarray()[0] for frame in frames])
        texts = [each.text for each in self.whisper.transcribe(sound, beam_size=1, vad_filter=True, batch_size=8)[0]]
        self.sentences.encode(texts)
        return texts

    def _encode(self, images: list) -> np.ndarray:
        with torch.inference_mode():
            vectors = self.siglip.vision_model(**self.processor(images, return_tensors="pt")).pooler_output
        return torch.nn.functional.normalize(vectors).numpy()


class BaselineSearch:
    """transformers in fp32 for the query, and an exact flat scan of the archive's own keyframe vectors."""

    def __init__(self, archive: Path) -> None:
        workspace = Workspace(archive.absolute(), {})
        folder = workspace.models().pictures.files.folder
        self.siglip = AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
        self.tokenizer, self.processor = (
            AutoTokenizer.from_pretrained(folder),
            SiglipImageProcessor.from_pretrained(folder),
        )
        with workspace.reading() as reader:
            self.index = faiss.IndexFlatIP(reader.width("keyframes"))
            for video in reader.live_numbers().tolist():
                self.index.add(reader.block(video, "keyframes").astype(np.float32))

    @torch.inference_mode()
    def search(self, text: str) -> np.ndarray:
        ids = self.tokenizer(text.lower(), padding="max_length", max_length=64, truncation=True, return_tensors="pt")
        return self.index.search(self.siglip.text_model(ids.input_ids).pooler_output.numpy(), 20)[1]

    @torch.inference_mode()
    def search_still(self, file) -> np.ndarray:
        pixels = self.processor([Image.open(file).convert("RGB")], return_tensors="pt")
        return self.index.search(self.siglip.vision_model(**pixels).pooler_output.numpy(), 20)[1]
