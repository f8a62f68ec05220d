"""The `sound` processor, judged by opusinfo, opusdec and sox."""

import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.programs import REPOSITORY, peak_memory_mib
from harness.project import mentions
from harness.same_bytes import assert_same_everywhere, assert_same_on_an_old_cpu

REAL = {"neverball": REPOSITORY / "build/neverball/data", "games": REPOSITORY / "build/games"}
COIN = REAL["neverball"] / "snd/coin.ogg"
VOICE = REAL["neverball"] / "snd/record.ogg"
MUSIC = REAL["neverball"] / "bgm/track1.ogg"
RULE = {"output": "{path}.opus", "input": ["{path}.wav", "{path}.flac", "{path}.ogg"], "processor": "sound"}


def run(*command, data: bytes | None = None) -> bytes:
    return subprocess.run([str(word) for word in command], input=data, stdout=subprocess.PIPE, check=True).stdout


def tone(hertz: float = 997, seconds: float = 1, decibels: float = -20, rate: int = 48000) -> np.ndarray:
    return 10 ** (decibels / 20) * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content


def wav(*channels: np.ndarray, rate: int = 48000, mask: int | None = None, extra: bytes = b"") -> bytes:
    """Of 32-bit floats."""
    count = len(channels)
    layout = struct.pack("<HHIIHH", 3 if mask is None else 0xFFFE, count, rate, rate * count * 4, count * 4, 32)
    if mask is not None:
        layout += struct.pack("<HHI", 22, 32, mask) + bytes.fromhex("0300000000001000800000aa00389b71")
    samples = np.stack(channels, axis=1).astype("<f4").tobytes()
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", layout) + chunk(b"data", samples) + extra)


def convert(project, name: str, source: bytes, *options) -> Path:
    run("sox", "-V1", "-R", "-t", "wav", "-", *options, project / name, data=source)
    return project / name


class Opus:
    def __init__(self, path: Path):
        self.path = path
        self.info = run("opusinfo", path).decode()
        assert "WARNING" not in self.info.upper(), self.info
        self.tags = dict(re.findall(r"^\t(\w+)=(.*)$", self.info, re.MULTILINE))
        self.channels = int(re.search(r"Channels: (\d)", self.info)[1])

    def samples(self) -> np.ndarray:
        """A row a frame. Raw output keeps Opus's own channel order."""
        raw = run("opusdec", "--quiet", "--float", "--rate", 48000, self.path, "-")
        return np.frombuffer(raw, "<f4").reshape(-1, self.channels)

    def pitches(self) -> list[int | None]:
        """Each channel's strongest frequency to 10 Hz, or None for silence."""
        spectra = np.abs(np.fft.rfft(self.samples()[4800:9600], axis=0)).T
        return [10 * int(spectrum.argmax()) if spectrum.max() > 10 else None for spectrum in spectra]


@pytest.fixture
def cook(project):
    def cook(files: dict[str, bytes] | None = None, **settings) -> dict[str, Opus]:
        project.write(files or {})
        project.configure(RULE | {"settings": settings}, targets=["**/*.opus"])
        cook.log = project.build().log
        out = project.out / "default"
        return {str(path.relative_to(out).with_suffix("")): Opus(path) for path in out.rglob("*.opus")}

    return cook


def decibels(signal: np.ndarray) -> float:
    return 10 * np.log10(np.mean(np.square(signal, dtype=float)) + 1e-20)


def assert_faithful(source: Path, cooked: Opus, least_snr: float) -> None:
    frames, rate, channels = (int(run("soxi", "-V1", option, source)) for option in ("-s", "-r", "-c"))
    after = cooked.samples()
    assert after.shape == ((frames * 48000 + rate // 2) // rate, channels), source
    decoded = run("sox", "-V1", source, "-t", "f32", "-")
    # Where audio shares a page with Vorbis's headers, sox loses the start.
    decoded = decoded.rjust(frames * channels * 4, b"\0")

    # Opus removes what is below hearing and codes the top octaves as noise, so compare the band between.
    def band(samples: bytes, rate: int) -> np.ndarray:
        effects = ["vol", 0.5, "rate", 48000, "sinc", "200-3000"]
        files = ["-t", "f32", "-r", rate, "-c", channels, "-", "-t", "f32", "-"]
        return np.frombuffer(run("sox", "-V1", *files, *effects, data=samples), "<f4")

    before, after = band(decoded, rate), band(after.tobytes(), 48000)
    size = min(before.size, after.size)
    if decibels(before) > -70:
        assert decibels(before) - decibels(before[:size] - after[:size]) > least_snr, source


def real_sounds(project, *patterns: str) -> list[Path]:
    copies = []
    for name, folder in REAL.items():
        for source in (path for pattern in patterns for path in folder.glob(pattern)):
            # Some sounds come in two formats under one name.
            copies.append(project / name / source.suffix[1:] / source.relative_to(folder))
            copies[-1].parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copies[-1])
    return copies


def assert_all_faithful(project, cook, sources: list[Path]) -> None:
    cooked = cook()
    for source in sources:
        # On the hardest of them, opusenc also reaches only 9 dB.
        assert_faithful(source, cooked[str(source.relative_to(project.root).with_suffix(""))], least_snr=8)


def test_real_effects_decode_to_their_sources(project, cook):
    sources = real_sounds(project, "snd/[bt]*.ogg", "etr/sounds/pickup*.wav", "supertux2/sounds/[e-h]*.wav")
    assert len(sources) > 15
    assert_all_faithful(project, cook, sources)


@pytest.mark.large
def test_every_real_sound_decodes_to_its_source(project, cook):
    sources = real_sounds(project, "**/*.ogg", "**/*.wav")
    assert len(sources) > 200
    project.configure(RULE, targets=["**/*.opus"])
    # In parts, since one build of two hours of music could outlast the harness's patience.
    for start in range(0, len(sources), 10):
        project.build(*(source.relative_to(project.root).with_suffix(".opus") for source in sources[start : start + 10]))
    assert_all_faithful(project, cook, sources)


def test_length_and_timing_are_exact_at_any_rate(project, cook):
    cases = [(8000, 2.5), (11025, 0.5), (22100, 0.3), (44100, 1), (44101, 0.1), (48000, 0.9835), (96000, 0.2), (192000, 0.1)]
    cooked = cook({f"{rate}.wav": wav(tone(700, seconds, rate=rate), rate=rate) for rate, seconds in cases})
    for rate, _ in cases:
        assert_faithful(project / f"{rate}.wav", cooked[str(rate)], least_snr=22)
        mentions(cooked[str(rate)].info, f"Original sample rate: {rate}")
    assert cook({"one.wav": wav(np.array([0.5]))})["one"].samples().shape == (1, 1)


def test_a_sound_that_loops_has_no_click_at_either_end(cook):
    def hum(rate: int) -> np.ndarray:
        angles = 2 * np.pi * np.arange(rate // 2) / rate
        return np.stack([0.3 * np.cos(220 * angles) + 0.1 * np.cos(1200 * angles), -0.4 * np.cos(330 * angles + 0.5)])

    for opus in cook({f"{rate}.wav": wav(*hum(rate), rate=rate) for rate in (22050, 44100, 48000)}).values():
        assert np.abs(opus.samples() - hum(48000).T).max() < 0.025


def test_lossless_forms_of_one_sound_give_one_file(project, cook):
    source = convert(project, "16.wav", wav(tone(), tone(500)), "-b", 16, "-e", "signed").read_bytes()
    convert(project, "24.wav", source, "-b", 24)
    convert(project, "float.wav", source, "-e", "float")
    flac = convert(project, "plain.flac", source).read_bytes()
    start = source.index(b"data") + 8
    sizes = chunk(b"ds64", struct.pack("<QQQI", len(source) + 28, len(source) - start, 48000, 0))
    files = {
        "piped.wav": source[: start - 4] + b"\xff" * 4 + source[start:],
        "rf64.wav": b"RF64\xff\xff\xff\xffWAVE" + sizes + source[12 : start - 4] + b"\xff" * 4 + source[start:],
        "tagged.flac": b"ID3\4\0\0\0\0\1\0" + bytes(128) + flac,
        "LOUD.WAV": source,
        "misnamed.ogg": source,
    }
    cooked = cook(files)
    assert len(cooked) == 9 and len({opus.path.read_bytes() for opus in cooked.values()}) == 1


def test_bitrate_sets_the_size(project, cook):
    run("sox", MUSIC, project / "music.wav", "trim", 20, 3)
    for bitrate, expected in ((0, 96), (32, 32), (192, 192)):
        assert cook(bitrate=bitrate)["music"].path.stat().st_size * 8 / 3000 == pytest.approx(expected, rel=0.35)
    project.configure(RULE | {"settings": {"bitrate": 3}}, targets=["*.opus"])
    mentions(project.fail().messages, "'bitrate' must be at least 6")


def test_surround_channels_reach_their_speakers(project, cook):
    left, right, centre, bass, back_left, back_right, side_left, side_right = 400, 500, 600, 60, 700, 800, 900, 1000

    def of(*pitches, **keys) -> bytes:
        return wav(*(tone(pitch, 0.3) for pitch in pitches), **keys)

    five_one = of(left, right, centre, bass, side_left, side_right)
    convert(project, "flac.flac", five_one, "-b", 16)
    convert(project, "vorbis.ogg", of(left, centre, right, side_left, side_right, bass))
    files = {
        "plain.wav": five_one,
        "sides.wav": of(left, right, centre, bass, side_left, side_right, mask=0x60F),
        "backs.wav": of(left, right, centre, bass, side_left, side_right, mask=0x3F),
        "7.1.wav": of(left, right, centre, bass, back_left, back_right, side_left, side_right),
        "2.1.wav": of(left, right, bass, mask=0xB),
    }
    heard = {name: opus.pitches() for name, opus in cook(files).items()}
    assert heard.pop("7.1") == [left, centre, right, side_left, side_right, back_left, back_right, bass]
    assert heard.pop("2.1") == [left, None, right, None, None, bass]
    assert heard == dict.fromkeys(heard, [left, centre, right, side_left, side_right, bass])


def test_mixing_down_keeps_sides_apart_and_cannot_clip(cook):
    loud, quiet = tone(500, 0.3, -1), np.zeros(14400)
    files = {"full.wav": wav(*[loud] * 6), "behind.wav": wav(*[quiet] * 5, loud), "mono.wav": wav(loud)}
    cooked = cook(files, channels="stereo")
    assert cooked["behind"].pitches() == [None, 500] and cooked["mono"].channels == 1
    assert decibels(cooked["full"].samples()) == pytest.approx(decibels(loud), abs=0.2)
    half = cook({"half.wav": wav(loud, quiet)}, channels="mono")["half"]
    assert half.channels == 1 and decibels(half.samples()) == pytest.approx(decibels(loud / 2), abs=0.2)


def test_loudness_is_that_of_the_standards_test_signals(cook):
    steady, hush = tone(decibels=-23), tone(decibels=-60, seconds=3)
    files = {
        "stereo.wav": wav(steady, steady),
        "mono.wav": wav(tone(decibels=-23, rate=44100), rate=44100),
        "surround.wav": wav(*[0 * steady] * 3, 10 * steady, steady, 0 * steady),
        "gated.wav": wav(np.concatenate([hush, np.tile(steady, 8)])),
        "short.wav": wav(steady[:4800]),
        "silent.wav": wav(0 * steady),
    }
    cooked = cook(files)
    assert cooked.pop("silent").tags == {}
    measured = {name: float(opus.tags["LOUDNESS"]) for name, opus in cooked.items()}
    assert measured == pytest.approx({"stereo": -23, "mono": -26, "surround": -24.5, "gated": -26, "short": -32}, abs=0.1)
    assert int(cooked["mono"].tags["R128_TRACK_GAIN"]) == pytest.approx(3 * 256, abs=10)


def test_normalising_reaches_the_target_unless_it_would_clip(cook):
    spiky = tone(decibels=-40)
    spiky[24000:24048] = tone(1000, 0.001, -6)
    files = {"quiet.wav": wav(tone(decibels=-40)), "loud.wav": wav(tone(decibels=3)), "spiky.wav": wav(spiky)}
    cooked = cook(files | {"silent.wav": wav(np.zeros(4800))}, loudness=-16)
    for name in ("quiet", "loud"):
        assert cooked[name].tags["LOUDNESS"] == "-16.00"
        assert decibels(cooked[name].samples()) == pytest.approx(-16, abs=0.2)
    assert 0.8 < np.abs(cooked["spiky"].samples()).max() < 1 and float(cooked["spiky"].tags["LOUDNESS"]) < -25
    mentions(cook.log, "spiky.wav", "its peak would pass -1 dBTP")
    assert np.abs(cooked["silent"].samples()).max() < 1e-6


def test_loop_points_follow_the_new_rate(project, cook):
    samples = tone(rate=24000)
    sampler = chunk(b"smpl", struct.pack("<15I", *[0] * 7, 1, 0, 0, 0, 1000, 2999, 0, 0))
    source = wav(samples, rate=24000)
    convert(project, "length.ogg", source, "--comment", "LOOPSTART=1000", "--add-comment", "LOOPLENGTH=2000")
    convert(project, "end.flac", source, "-b", 16, "--comment", "LoopStart=1000", "--add-comment", "LoopEnd=3000")
    convert(project, "open.ogg", source, "--comment", "LOOPSTART=1000")
    convert(project, "past.ogg", source, "--comment", "LOOPSTART=90000")
    convert(project, "clock.ogg", source, "--comment", "LOOPSTART=0:00.5")
    cooked = cook({"sampler.wav": wav(samples, rate=24000, extra=sampler)})
    loops = {name: (opus.tags.get("LOOPSTART"), opus.tags.get("LOOPLENGTH")) for name, opus in cooked.items()}
    expected = dict.fromkeys(["length", "end", "sampler"], ("2000", "4000")) | {"open": ("2000", "46000")}
    assert loops == expected | dict.fromkeys(["past", "clock"], (None, None))
    mentions(cook.log, "past.ogg: warning: the loop is left out", "clock.ogg: warning: the loop is left out")


def test_each_bad_file_fails_alone_with_its_cause(project, cook):
    good, voice = wav(tone()), VOICE.read_bytes()
    flac = convert(project, "good.flac", good, "-b", 16).read_bytes()
    middle = voice.index(b"OggS", len(voice) // 2)
    bad = {
        "empty.wav": (b"", "the file is empty"),
        "text.wav": (b"version https://git-lfs.github.com/spec/v1\n", "not a WAV, FLAC or Ogg Vorbis file"),
        "header.wav": (good[:30], "truncated"),
        "half.wav": (good[:100000], "truncated: it has 99956 of its 192000 bytes"),
        "none.wav": (wav(np.zeros(0)), "no samples"),
        "nan.wav": (wav(np.array([0, np.nan])), "not a number"),
        "nine.wav": (wav(*[tone(seconds=0.01)] * 9), "9 channels"),
        "slow.wav": (wav(tone(), rate=100), "the rate is 100 Hz"),
        "height.wav": (wav(*[tone(seconds=0.01)] * 3, mask=0x803), "a speaker that Opus lacks"),
        "cut.flac": (flac[: len(flac) // 2], "truncated"),
        "start.flac": (flac[:20], "truncated"),
        "flipped.flac": (flac[:5000] + bytes([flac[5000] ^ 255]) + flac[5001:], "damaged"),
        "torn.ogg": (voice[:-100], "truncated"),
        "pages.ogg": (voice[:middle], "truncated"),
        "hole.ogg": (voice[: middle - 9] + bytes(9) + voice[middle:], "corrupt or missing"),
        "chained.ogg": (voice + COIN.read_bytes(), "several Ogg streams"),
        "opus.ogg": (cook()["good"].path.read_bytes(), "Opus already"),
    }
    project.write({name: content for name, (content, _) in bad.items()})
    result = project.fail()
    assert result.counts == {"up_to_date": 1, "failed": len(bad)}
    for name, (_, cause) in bad.items():
        mentions(result.failures[str(Path(name).with_suffix(".opus"))], name, cause)


@pytest.fixture
def varied(project):
    """Rules that reach Vorbis, FLAC, both of Opus's codecs, surround, resampling both ways and normalising."""
    shutil.copy(VOICE, project / "voice.ogg")
    run("sox", "-R", MUSIC, "-r", 96000, project / "music.flac", "trim", 20, 0.4)
    run("sox", "-R", MUSIC, "-r", 22100, "-c", 6, project / "surround.wav", "trim", 20, 0.1)
    thin = {"bitrate": 12, "channels": "mono", "loudness": -18}
    return [RULE, RULE | {"output": "{path}.thin", "settings": thin}]


def test_same_bytes_everywhere(project, worker, varied):
    assert_same_everywhere(project, worker, varied, ["*.opus", "*.thin"])


def test_same_bytes_on_an_old_cpu(project, varied):
    assert_same_on_an_old_cpu(project, varied, ["*.opus", "*.thin"])


def test_memory_does_not_grow_with_length(project, worker):
    project.configure(RULE, targets=["*.opus"])
    peaks = []
    for seconds in (5, 100):
        project.write({"long.wav": wav(np.zeros(48000 * seconds), np.zeros(48000 * seconds))})
        project.build(*worker.only)
        children = Path(f"/proc/{worker.process.pid}/task").glob("*/children")
        peaks.append(max(peak_memory_mib(int(pid)) for path in children for pid in path.read_text().split()))
    assert peaks[1] - peaks[0] < 24, "holding the samples once would take 36 MiB"
