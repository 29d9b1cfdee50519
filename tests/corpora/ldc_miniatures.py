"""The LDC's corpora in miniature: their folders, file formats and table columns, with made-up speakers and labels."""

import itertools
import string

from corpora.sounds import monologue, talk, write_sphere
from crossdiar.core.files import write_lines
from crossdiar.corpora.callhome import kaldi_halves

CALLS = ["ia" + "".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=2)][:500]

# The table of calls, its row, and the folder of the audio. Kaldi's make_swbd*.pl read the same columns.
SWITCHBOARD = {
    "LDC98S75": ("doc/callstat.tbl", "sw_{call}.sph,960131,{a},{b},4,F,M,300", "swb2_p1_d1/data"),
    "LDC99S79": ("DISC1/doc/callstat.tbl", "9{call},970402,{a},{b},F,M,300", "DISC2/data"),
    "LDC2002S06": ("DISC1/docs/callstat.tbl", "{call},971105,1830,{a},{b},F,M,300", "DISC1/data"),
    "LDC2001S13": ("doc/swb_callstats.tbl", "{call},{a},{b},F,M,GSM,GSM", "."),
    "LDC2004S07": ("docs/swb_callstats.tbl", "{call},{a},{b},F,M,CDMA,CDMA", "data"),
}
SWITCHBOARD_CALLS = {"31001": ("1001", "1002"), "31002": ("1003", "1001")}

# Speaker, gender, evaluation, file and side. Two evaluations use the name taaa, and nobody is listed for tbbb's side B.
SRE_SPEAKERS = [
    "4001 f sre2004 taaa A",
    "4002 m sre2005 taaa B",
    "4003 f sre2005 taaa A",
    "4002 m sre2005 tbbb A",
    "4004 m sre2008 tccc A",
]


def make_switchboard(ldc, number, calls=SWITCHBOARD_CALLS):
    table, row, audio = (ldc / number / SWITCHBOARD[number][0], *SWITCHBOARD[number][1:])
    write_lines(table, (row.format(call=call, a=a, b=b) for call, (a, b) in calls.items()))
    if number == "LDC99S79":
        sides = (f"sw_{call},1,{who},{side}" for call in calls for who, side in zip(calls[call], "AB", strict=True))
        write_lines(table.with_name("callinfo.tbl"), sides)
    for call, speakers in calls.items():
        write_sphere(ldc / number / audio / f"sw_{call}.sph", *(monologue(f"sw_{who}", 8000) for who in speakers))
    return ldc / number


def make_sre(ldc):
    """Returns the speaker list and three releases. SRE 2004's files have one channel."""
    files = {
        "LDC2006S44/r93_1_1/sp04-01/train/data/taaa.sph": ["4001-f"],
        "LDC2011S01/data/taaa.sph": ["4003-f", "4002-m"],
        "LDC2011S04/r101_1_1/test/tbbb.sph": ["4002-m", "unlisted"],
    }
    for name, speakers in files.items():
        write_sphere(ldc / name, *(monologue(speaker, 8000) for speaker in speakers))
    write_lines(ldc / "speaker_list", SRE_SPEAKERS)
    return ldc / "speaker_list", [ldc / name.split("/")[0] for name in files]


def callhome_turns(speakers):
    return [(0.25 + index, 1.5 + index, "ABCD"[index % speakers]) for index in range(4)]


def make_callhome(corpus, key):
    """500 calls of 5 s, with the published numbers of speakers in each part. One call of Part 1 has no turns."""
    first, second = kaldi_halves(CALLS)
    counts = dict(zip(first, [2] * 156 + [3] * 61 + [4] * 33, strict=True))
    counts |= zip(second, [2] * 148 + [3] * 74 + [4] * 28, strict=True)
    lines = []
    for call in CALLS:
        turns = callhome_turns(counts[call])
        write_sphere(corpus / "r65_8_1/sid00sg1/data" / f"{call}.sph", talk(turns, 5, 8000))
        if call != first[0]:
            lines += [f"SPEAKER {call} 0 {start} 1.25 <NA> <NA> {who} <NA> <NA>" for start, _, who in turns]
    lines.append(f"SPEAKER {second[0]} 0 1.5 0 <NA> <NA> A <NA> <NA>")
    write_lines(key / "fullref.rttm", lines)
    write_lines(key / "reco2num", (f"{call} {counts[call]}" for call in CALLS))
