"""The `font` processor, judged by fontTools' tables and by FreeType's rendering through Pillow."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from fontTools import subset
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables.TupleVariation import TupleVariation
from PIL import Image, ImageDraw, ImageFont

from harness.cooked import decode
from harness.programs import REPOSITORY
from harness.project import copy, mentions
from harness.same_bytes import assert_same_everywhere, assert_same_on_an_old_cpu

DEJAVU = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
GAMES = REPOSITORY / "build/games"
NOTO = GAMES / "supertux2/fonts/NotoSansCJKjp-Medium.otf"
VARELA = GAMES / "supertux2/fonts/VarelaRound-Regular.ttf"
COLLECTION = REPOSITORY / "build/neverball/data/ttf/wqy-microhei.ttc"
OTHERS = ["etr/fonts/pc_20", "etr/fonts/std", "supertux2/fonts/Dekko-Regular", "supertux2/fonts/SuperTux-Medium"]
REAL = [DEJAVU, NOTO, VARELA, COLLECTION, *(GAMES / f"{name}.ttf" for name in OTHERS)]
ASCII = "".join(map(chr, range(32, 127)))
USE_TYPO_METRICS = 1 << 7
RULE = {"output": "{path}.font", "input": "{path}.ttf", "processor": "font"}


class Cooked:
    def __init__(self, path: Path):
        self.raw = decode(path)
        self.size, self.spread = self.raw["size"], self.raw["spread"]
        self.glyphs = {chr(glyph["code_point"]): glyph for glyph in self.raw["glyphs"]}
        self.kerning = {chr(pair["left"]) + chr(pair["right"]): pair["adjustment"] for pair in self.raw["kerning"]}
        assert list(self.glyphs) == sorted(self.glyphs) and list(self.kerning) == sorted(self.kerning)
        self.levels = [np.reshape(level["texels"], (level["height"], level["width"])) for level in self.raw["atlas"]]

    def distances(self, character: str) -> np.ndarray:
        x, y, width, height = (self.glyphs[character][key] for key in ("x", "y", "width", "height"))
        return (2 * self.levels[0][y : y + height, x : x + width] / 255 - 1) * self.spread


@pytest.fixture
def configure(project):
    def configure(font: Path | bytes = DEJAVU, text: str | bytes | None = None, *rules, **settings) -> None:
        project.write({"a.ttf": font if isinstance(font, bytes) else font.read_bytes()})
        if text is not None:
            project.write({"list.txt": text})
            settings = {"characters": ["list.txt"]} | settings
        project.configure(RULE | {"settings": settings}, *rules, targets=["a.font"])

    return configure


@pytest.fixture
def cook(project, configure):
    def cook(*arguments, **settings) -> Cooked:
        configure(*arguments, **settings)
        cook.log = project.build().log
        return Cooked(project.out / "default/a.font")

    return cook


def assert_drawn_as_freetype_does(cooked: Cooked, font: Path, characters, worst: float = 0.25) -> None:
    """Compares distances with those to the edge of a raster so fine that hinting hardly moves it."""
    zoom = 15
    face = ImageFont.truetype(str(font), cooked.size * zoom, layout_engine=ImageFont.Layout.BASIC)
    for character in characters:
        glyph, field = cooked.glyphs[character], cooked.distances(character)
        if not field.size:
            assert face.getmask(character).getbbox() is None, character
            continue
        image = Image.new("L", (glyph["width"] * zoom, glyph["height"] * zoom))
        pen = (round(-glyph["left"] * cooked.size) * zoom, round(glyph["top"] * cooked.size) * zoom)
        ImageDraw.Draw(image).text(pen, character, fill=255, font=face, anchor="ls")
        inside = np.asarray(image) > 127
        flat, upright = np.argwhere(inside[1:] != inside[:-1]), np.argwhere(inside[:, 1:] != inside[:, :-1])
        edge = np.concatenate([flat + (1, 0.5), upright + (0.5, 1)]).astype("f4") / zoom
        rows, columns = (np.arange(count, dtype="f4")[:, None] + 0.5 for count in field.shape)
        down, across = (rows - edge[:, 0]) ** 2, (columns - edge[:, 1]) ** 2
        nearest = np.sqrt([(row + across).min(axis=1) for row in down]).clip(max=cooked.spread)
        expected = np.where(inside[zoom // 2 :: zoom, zoom // 2 :: zoom], nearest, -nearest)
        errors = np.abs(field - expected)
        assert errors.max() < worst and errors.mean() < 0.06, (font.name, character)


def made_font(shapes: dict[str, list], features: str = "", bolder: int = 0) -> bytes:
    """Each glyph is a list of rectangles (left, bottom, right, top), at 32 units to the texel."""
    builder = FontBuilder(1024, isTTF=True)
    glyphs = {}
    for name, rectangles in ({".notdef": []} | shapes).items():
        pen = TTGlyphPen(None)
        for left, bottom, right, top in rectangles:
            pen.moveTo((left, bottom))
            for corner in ((left, top), (right, top), (right, bottom)):
                pen.lineTo(corner)
            pen.closePath()
        glyphs[name] = pen.glyph()
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(name): name for name in shapes})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics({name: (512, getattr(glyph, "xMin", 0)) for name, glyph in glyphs.items()})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({})
    builder.addOpenTypeFeatures(features)
    if bolder:
        builder.setupFvar([("wght", 400, 400, 900, "Weight")], [])
        moves = [(0, 0), (0, 0), (bolder, 0), (bolder, 0), (0, 0), (bolder, 0), (0, 0), (0, 0)]
        builder.setupGvar({name: [TupleVariation({"wght": (0, 1, 1)}, moves)] for name in shapes})
    file = io.BytesIO()
    builder.save(file)
    return file.getvalue()


@pytest.mark.parametrize("font", REAL, ids=lambda path: path.stem)
def test_real_fonts_match_their_tables_and_their_rendering(cook, font):
    cooked = cook(font, "éÅßЖ語鬱", missing="warn")
    tables = TTFont(font, fontNumber=0, lazy=True)
    em, names, lines = tables["head"].unitsPerEm, tables.getBestCmap(), tables["hhea"]
    assert set(cooked.glyphs) == {letter for letter in ASCII + "éÅßЖ語鬱" if ord(letter) in names}
    advances = {letter: tables["hmtx"][names[ord(letter)]][0] / em for letter in cooked.glyphs}
    assert {letter: glyph["advance"] for letter, glyph in cooked.glyphs.items()} == pytest.approx(advances, abs=1e-5)
    expected = [lines.ascent, lines.descent, lines.lineGap]
    if (windows := tables["OS/2"]).fsSelection & USE_TYPO_METRICS:
        expected = [windows.sTypoAscender, windows.sTypoDescender, windows.sTypoLineGap]
    expected[2] += expected[0] - expected[1]
    metrics = [cooked.raw["metrics"][key] * em for key in ("ascender", "descender", "line_height")]
    assert metrics == pytest.approx(expected, abs=0.1)
    assert_drawn_as_freetype_does(cooked, font, set(" &gR8éÅЖ語鬱") & set(cooked.glyphs))


@pytest.mark.large
@pytest.mark.parametrize("font", REAL, ids=lambda path: path.stem)
def test_many_glyphs_of_each_real_font_match_their_rendering(cook, font, tmp_path):
    letters = ASCII + "".join(map(chr, [*range(0xC0, 0x180), *range(0x4E00, 0x9F00, 100)]))
    cooked = cook(font, letters, missing="warn")
    # Hinting bends a few glyphs at any size, and the raster loses pinholes and the tips of needles.
    unhinted = tmp_path / font.name
    subset.main([str(font), "--font-number=0", f"--text={letters}", "--no-hinting", f"--output-file={unhinted}"])
    assert_drawn_as_freetype_does(cooked, unhinted, cooked.glyphs, worst=1)


def test_overlapping_and_touching_contours_leave_no_seam(cook):
    shapes = {
        "A": [(0, 0, 640, 640)],
        "B": [(0, 0, 400, 640), (240, 0, 640, 640)],
        "C": [(0, 0, 640, 336), (0, 336, 208, 640), (208, 336, 640, 640)],
        "D": [(0, 0, 640, 640), (0, 0, 640, 640), (200, 200, 300, 300)],
    }
    cooked = cook(made_font(shapes), "ABCD", ascii=False)
    square = cooked.distances("A")
    assert square.shape == (28, 28) and square[14, :9] == pytest.approx([*np.arange(-3.5, 4), 4], abs=0.02)
    assert square[2, 2] == pytest.approx(-np.hypot(1.5, 1.5), abs=0.02)
    for letter in "BCD":
        assert np.abs(cooked.distances(letter) - square).max() < 0.04, letter


def test_kerning_from_gpos_and_from_the_older_table(cook):
    tables = TTFont(DEJAVU)
    letters = {name: chr(code) for code, name in tables.getBestCmap().items() if chr(code) in ASCII}
    pairs = tables["kern"].kernTables[0].kernTable.items()
    expected = {letters[a] + letters[b]: units / 2048 for (a, b), units in pairs if a in letters and b in letters and units}
    assert len(expected) > 100
    for dropped in ("kern", "GPOS"):
        tables, file = TTFont(DEJAVU), io.BytesIO()
        del tables[dropped]
        tables.save(file)
        assert cook(file.getvalue()).kerning == pytest.approx(expected, abs=1e-5)
    assert cook(kerning=False).kerning == {}


def test_kerning_by_class_and_in_spite_of_ligatures(cook):
    features = """
        feature liga { sub f i by X; } liga;
        feature kern { pos f i 32; pos [A L] [V T] -64; } kern;
    """
    cooked = cook(made_font(dict.fromkeys("ALVTfiX", [(0, 0, 64, 64)]), features))
    assert cooked.kerning == {"fi": 1 / 32} | dict.fromkeys(["AV", "AT", "LV", "LT"], -1 / 16)


def test_a_variable_font_takes_its_axes(project, cook, configure):
    font = made_font({"I": [(0, 0, 64, 640)]}, bolder=128)
    regular, bold = (cook(font, variations=variations).glyphs["I"] for variations in ([], ["wght=900"]))
    assert (bold["width"] - regular["width"], bold["advance"] - regular["advance"]) == (4, 0.125)
    for variation, cause in (("wght=100", "from 400 to 900"), ("wdth=90", "no axis"), ("=", "must be like")):
        configure(font, variations=[variation])
        mentions(project.fail().messages, variation, cause)


def test_a_collection_has_several_faces(cook):
    proportional, fixed = (cook(COLLECTION, face=face).glyphs for face in (0, 1))
    assert proportional["i"]["advance"] < proportional["m"]["advance"]
    assert fixed["i"]["advance"] == fixed["m"]["advance"]


def test_world_text_has_mips_in_which_glyphs_stay_apart(cook):
    screen, world = cook(), cook(usage="world")
    assert [(font.size, font.spread, len(font.levels)) for font in (screen, world)] == [(32, 4, 1), (64, 8, 4)]
    assert_drawn_as_freetype_does(world, DEJAVU, "g")
    for font in (screen, world):
        grain, last = 1 << len(font.levels) - 1, font.levels[-1]
        means = font.levels[0].reshape(last.shape[0], grain, last.shape[1], grain).mean(axis=(1, 3))
        assert np.abs(last - means).max() <= 1.5
        # With the texel beyond each edge that bilinear filtering reads.
        owners = np.zeros(last.shape, int)
        drawn = [glyph for glyph in [*font.glyphs.values(), font.raw["missing_glyph"]] if glyph["width"]]
        for x, y, width, height in ([glyph[key] for key in ("x", "y", "width", "height")] for glyph in drawn):
            left, top, right, bottom = x // grain, y // grain, -(-(x + width) // grain), -(-(y + height) // grain)
            assert top > 0 and left > 0 and not owners[top - 1 : bottom + 1, left - 1 : right + 1].any()
            owners[top:bottom, left:right] = 1
        assert len(drawn) == 95 and not last[owners == 0].any()


def test_character_lists_are_dependencies_and_may_be_generated(project, cook):
    project.write({"text/de.txt": "ü", "fr.source": "é", "notes.md": "ñ"})
    generate = copy("text/{name}.txt", "{name}.source")
    assert set(cook(DEJAVU, None, generate, characters=["text/*.txt"], ascii=False).glyphs) == set("üé")
    project.write({"notes.md": "õ"})
    assert "ran" not in project.build().counts
    project.write({"fr.source": "ç", "text/pl.txt": "ł"})
    assert project.build().counts == {"ran": 2}
    assert set(Cooked(project.out / "default/a.font").glyphs) == set("üçł")


def test_only_a_lists_set_of_characters_matters(project, cook):
    outputs = set()
    for text in ("éß", "\ufeffß\r\n\r\n\té\r\n", "ßéßé\ufeff\u2028abc"):
        cook(DEJAVU, text)
        outputs.add((project.out / "default/a.font").read_bytes())
    assert len(outputs) == 1


def test_a_json_list_gives_the_characters_that_its_escapes_mean(project, cook):
    project.write({"fr.JSON": '// ñ\n{"cl\\u00e9": ["\\u00df\\n", {"n": 1, "face": "\\ud83d\\ude00"}]}'})
    assert set(cook(DEJAVU, characters=["fr.JSON"], ascii=False).glyphs) == set("cléßn1face😀")
    project.write({"fr.JSON": '[\n"fine",\n"\\u8a9e"]'})
    mentions(project.fail().messages, "fr.JSON:3", "no glyph for U+8A9E")


def test_missing_glyphs_are_named_or_taken_from_a_fallback(project, configure, cook):
    text = "fine\n語\ufe0f\n\n鬱語"
    configure(VARELA, text)
    mentions(project.fail().messages, "list.txt:2", "'a.ttf' has no glyph for U+8A9E, U+9B31 (line 4):")
    assert set(cook(VARELA, text, missing="warn").glyphs) == set(ASCII)
    mentions(cook.log, "warning", "U+8A9E")
    shutil.copy(NOTO, project / "cjk.otf")
    cooked = cook(VARELA, text, fallbacks=["cjk.otf"])
    assert_drawn_as_freetype_does(cooked, NOTO, "語")
    assert_drawn_as_freetype_does(cooked, VARELA, "g")


@pytest.mark.parametrize(
    "font, text, settings, cause",
    [
        (b"", None, {}, "a.ttf: not a TrueType or OpenType font"),
        (b"wOF2" + bytes(50), None, {}, "web font"),
        (DEJAVU.read_bytes()[:300000], None, {}, "a.ttf: the font is truncated"),
        (DEJAVU.read_bytes().replace(b"glyf", b"glyg", 1), None, {}, "no outlines"),
        (DEJAVU, None, {"face": 1}, "'face' is 1"),
        (DEJAVU, None, {"max_size": 128}, "but 'max_size' is 128"),
        (DEJAVU, None, {"ascii": False}, "no characters"),
        (DEJAVU, None, {"characters": ["absent.txt"]}, "'absent.txt' does not exist"),
        (DEJAVU, None, {"characters": ["absent/*.txt"]}, "no file matches 'absent/*.txt'"),
        (DEJAVU, "plain\ncafé".encode("cp1252"), {}, "list.txt:2: not UTF-8"),
        (DEJAVU, "plain".encode("utf-16"), {}, "not UTF-8"),
        (DEJAVU, "plain".encode("utf-16-le"), {}, "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(project, configure, font, text, settings, cause):
    configure(font, text, **settings)
    mentions(project.fail().messages, cause)


@pytest.fixture
def varied(project):
    project.write({"a.ttf": VARELA.read_bytes(), "b.ttf": DEJAVU.read_bytes(), "list.txt": "éЖ∑שלום"})
    return [RULE | {"settings": {"characters": ["list.txt"], "fallbacks": ["b.ttf"], "levels": 2}}]


def test_same_bytes_everywhere(project, worker, varied):
    assert_same_everywhere(project, worker, varied, ["*.font"])


def test_same_bytes_on_an_old_cpu(project, varied):
    assert_same_on_an_old_cpu(project, varied, ["a.font"])
