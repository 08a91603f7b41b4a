"""A whole `storyreel search` process beside a script that only loads the model and encodes: cold_search.py ARCHIVE"""

import subprocess
import sys

from common import medians

from storyreel import Archive

QUERY = "a dog on a skateboard"
SCRIPT = """
import sys, torch
from transformers import AutoModel, AutoTokenizer
tokenizer, model = AutoTokenizer.from_pretrained(sys.argv[1]), AutoModel.from_pretrained(sys.argv[1])
with torch.inference_mode():
    model.get_text_features(tokenizer(sys.argv[2], padding="max_length", max_length=64, return_tensors="pt").input_ids)
"""


def process(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


model = Archive(sys.argv[1])._models.picture_files.folder
calls = {
    "ours": process("-m", "storyreel", "search", QUERY, "--archive", sys.argv[1]),
    "script": process("-c", SCRIPT, model, QUERY),
}
times = medians(calls, repeats=5)
print(f"search {times['ours']:.2f} s, script {times['script']:.2f} s, ratio {times['ours'] / times['script']:.2f}")
