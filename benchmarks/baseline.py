"""The pipeline that a competent user assembles from the same models.

PySceneDetect's adaptive detector; one frame a second through transformers in fp32; faster-whisper in int8, batched,
greedy, behind voice detection; sentence-transformers; a flat FAISS index.
"""

import av
import faiss
import numpy as np
import torch
from faster_whisper import BatchedInferencePipeline, WhisperModel
from scenedetect import AdaptiveDetector, detect
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, SiglipImageProcessor

from storyreel.encoders.models import Models
from storyreel.encoders.whisper import converted_folder
from storyreel.settings import usable_cores

BATCH = 16


class Baseline:
    def __init__(self, models: Models) -> None:
        self.siglip = AutoModel.from_pretrained(models.picture_files.folder, dtype=torch.float32).eval()
        self.processor = SiglipImageProcessor.from_pretrained(models.picture_files.folder)
        self.sentences = SentenceTransformer(str(models.sentence_files.folder), device="cpu")
        whisper = WhisperModel(
            str(converted_folder(models.speech_files)), "cpu", compute_type="int8", cpu_threads=usable_cores()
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
        texts = [each.text for each in self.whisper.transcribe(path, beam_size=1, vad_filter=True, batch_size=8)[0]]
        self.sentences.encode(texts)
        return texts

    def _encode(self, images: list) -> np.ndarray:
        with torch.inference_mode():
            vectors = self.siglip.vision_model(**self.processor(images, return_tensors="pt")).pooler_output
        return torch.nn.functional.normalize(vectors).numpy()
