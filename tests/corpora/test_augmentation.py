import pytest

from corpora.open_miniatures import make_musan, make_rirs
from corpora.sounds import write_sound
from crossdiar.core.errors import CrossdiarError
from crossdiar.corpora.augmentation import write_musan, write_rirs
from crossdiar.data.kaldi import read_kaldi


def test_musan_gives_its_background_noises_alone(root, out):
    write_musan(make_musan(root / "musan"), out)
    names = ["noise-free-sound-0001", "noise-free-sound-0003"]
    assert read_kaldi(out).audio == {name: root / f"musan/noise/free-sound/{name}.wav" for name in names}


@pytest.mark.parametrize("name", ["ANNOTATIONS", "noise-free-sound-0003.wav"])
def test_a_file_that_musan_lacks_is_named(root, out, name):
    (make_musan(root) / "noise/free-sound" / name).unlink()
    with pytest.raises(CrossdiarError, match=f"found no .*{name}"):
        write_musan(root, out)


def test_responses_of_the_same_name_are_kept_apart_and_measured_ones_left_out(root, out):
    make_rirs(root / "simulated_rirs")
    write_sound(root / "real_rirs_isotropic_noises/RVB2014_type1_rir_largeroom1_far_angla.wav", [0.5, 0.1], 16000)
    write_rirs(root, out)
    assert sorted(read_kaldi(out).audio.values()) == sorted(root.glob("simulated_rirs/*/*/*.wav"))


def test_a_choice_of_responses_takes_in_every_room(root, out):
    write_rirs(make_rirs(root), out, most=6)
    assert sorted(file.parent for file in read_kaldi(out).audio.values()) == sorted(root.glob("*/Room*"))


def test_a_folder_with_no_simulated_responses_is_refused(root, out):
    with pytest.raises(CrossdiarError, match="found no responses"):
        write_rirs(make_musan(root), out)
