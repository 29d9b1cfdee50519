"""Pass audio through a telephone codec and back, keeping its length and timing."""

import io
import subprocess

import numpy as np
import soundfile
import soxr

from crossdiar.config import Codec
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import encode, to_int16
from crossdiar.data.samples import as_float

CODEC_RATE = 8000
_LIBSNDFILE_SUBTYPES = {"mu-law": "ULAW", "a-law": "ALAW", "gsm": "GSM610"}
_AMR_DELAY = 40


def through_codec(samples: np.ndarray, sample_rate: int, codec: Codec) -> np.ndarray:
    narrow = samples if sample_rate == CODEC_RATE else soxr.resample(samples, sample_rate, CODEC_RATE)
    if codec == "amr-nb":
        decoded = _through_amr(narrow)
    else:
        coded = encode(narrow, CODEC_RATE, "wav", _LIBSNDFILE_SUBTYPES[codec])
        decoded, _ = soundfile.read(io.BytesIO(coded), len(narrow), dtype="float32")
    if sample_rate != CODEC_RATE:
        decoded = soxr.resample(decoded, CODEC_RATE, sample_rate)
    return np.pad(decoded, (0, max(len(samples) - len(decoded), 0)))[: len(samples)]


def _through_amr(samples: np.ndarray) -> np.ndarray:
    raw, amr = ["-t", "s16", "-r", str(CODEC_RATE), "-c", "1", "-"], ["-t", "amr-nb", "-"]
    stream = to_int16(np.pad(samples, (0, _AMR_DELAY))).tobytes()
    try:
        for formats in ([*raw, *amr], [*amr, *raw]):
            stream = subprocess.run(["sox", "-D", *formats], input=stream, capture_output=True, check=True).stdout
    except FileNotFoundError, subprocess.CalledProcessError:
        raise CrossdiarError("the amr-nb codec needs sox with AMR support (Debian: sox, libsox-fmt-all)") from None
    return as_float(np.frombuffer(stream, np.int16)[_AMR_DELAY:])
