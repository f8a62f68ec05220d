"""Closures, the packs that are made of them, and the placeholders that stand in for failed assets."""

import os
import random

import pytest

from harness.packs import Pack
from harness.programs import KILN
from harness.project import SCRIPTS, copy, files_in, mentions, script, shell, tool

PACKS = {"output": "{path}.pak", "input": "{path}.out", "processor": "pack"}
LANGUAGES = PACKS | {"output": "{path}.{lang}.pak", "each": {"lang": ["en", "fr"]}}
COPIES = copy("{path}.bin", "{path}.raw")
GUARDED = SCRIPTS | {"placeholder": "spare.out"}


def pack(project, name: str, platform: str = "default") -> Pack:
    return Pack(project.out / platform / name)


def test_a_pack_holds_what_its_root_reaches_and_nothing_else(project, anywhere):
    project.configure(SCRIPTS, PACKS, targets=["a.pak"])
    project.write({"a.src": "say a\nemit b.out\nread tool.out", "b.src": "say b\nemit art/c.out", "tool.src": "say t"})
    project.write({"art/c.src": "say c\nemit a.out", "unused.src": ""})
    assert project.build().counts == {"ran": 5}
    made = pack(project, "a.pak")
    assert made.texts() == {"a.out": "a\nt\n", "art/c.out": "c\n", "b.out": "b\n"}
    assert (made.index["roots"], made.entries["b.out"]["references"]) == (["a.out"], ["art/c.out"])
    assert project.build().counts == {"up_to_date": 5}


def test_an_edit_reruns_the_asset_and_only_the_packs_that_hold_it(project):
    project.configure(SCRIPTS, PACKS, targets=["one.pak", "two.pak", "three.pak"])
    project.write({"one.src": "emit m.out", "two.src": "emit m.out", "three.src": "", "m.src": "emit t.out", "t.src": "say 1"})
    project.build()
    project.write({"t.src": "say 2"})
    mentions(project.kiln("why", "one.pak").stdout.decode(), "'t.out' would run first")
    assert project.build().counts == {"ran": 3, "up_to_date": 5}
    assert pack(project, "two.pak")["t.out"] == b"2\n"
    mentions(project.kiln("why", "one.pak").stdout.decode(), "'t.out' changed, in its closure")
    mentions(project.kiln("deps", "-r", "t.out").stdout.decode(), "closure  one.pak", "runtime  m.out")

    project.write({"t.src": "# the same bytes\nsay 2"})
    assert project.build().counts == {"ran": 1, "up_to_date": 7}


def test_a_reference_that_changes_while_the_bytes_do_not_changes_the_pack(project):
    project.configure(SCRIPTS, PACKS, targets=["a.pak"])
    project.write({"a.src": "emit b.out", "b.src": "", "c.src": ""})
    project.build()
    project.write({"a.src": "emit c.out"})
    project.build()
    assert list(pack(project, "a.pak").entries) == ["a.out", "c.out"]
    assert set(files_in(project.out / "default")) == {"a.out", "a.pak", "c.out"}


def test_one_of_several_outputs_brings_its_actions_references(project):
    project.configure(script("model/", "model.txt"), SCRIPTS, PACKS, targets=["a.pak"])
    project.write({"a.src": "emit model/mesh", "model.txt": "save model/mesh\nsave model/notes\nemit b.out", "b.src": "", "c.src": ""})
    project.build()
    assert list(pack(project, "a.pak").entries) == ["a.out", "b.out", "model/mesh"]
    project.write({"model.txt": "save model/mesh\nsave model/notes\nemit c.out"})
    project.build()
    assert list(pack(project, "a.pak").entries) == ["a.out", "c.out", "model/mesh"]


def test_needs_and_closure_add_roots(project):
    rule = {"output": "all.pak", "processor": "pack", "needs": ["text/*"], "closure": ["art/**"]}
    project.configure(SCRIPTS, rule, targets=["all.pak"])
    project.write({"text/a.txt": "raw", "art/b.src": "emit c.out", "c.src": ""})
    project.build()
    assert list(pack(project, "all.pak").entries) == ["art/b.out", "c.out", "text/a.txt"]
    project.write({"art/new.src": ""})
    project.remove("text/a.txt")
    project.build()
    assert list(pack(project, "all.pak").entries) == ["art/b.out", "art/new.out", "c.out"]


def test_a_closure_stops_at_other_packs_even_in_a_cycle(project):
    project.configure(SCRIPTS, PACKS, targets=["one.pak"])
    project.write({"one.src": "emit two.pak", "two.src": "emit one.pak\nemit rock.out", "rock.src": "say 1"})
    assert project.build().counts == {"ran": 5}
    one = pack(project, "one.pak")
    assert (list(one.entries), one.index["other_packs"]) == (["one.out"], ["two.pak"])
    project.write({"rock.src": "say 2"})
    assert project.build().counts == {"ran": 2, "up_to_date": 3}


def test_what_a_base_holds_is_left_out_and_its_edits_stay_there(project):
    project.configure(SCRIPTS, PACKS | {"without": "common.pak"}, targets=["level.pak"])
    project.write({"level.src": "emit ball.out\nemit rock.out", "common.src": "emit ball.out", "ball.src": "say 1", "rock.src": ""})
    project.build()
    level = pack(project, "level.pak")
    assert (list(level.entries), level.index["bases"]) == (["level.out", "rock.out"], ["common.pak"])

    project.write({"ball.src": "say 2"})
    assert project.build().counts == {"ran": 2, "up_to_date": 4}
    assert pack(project, "common.pak")["ball.out"] == b"2\n"
    project.write({"common.src": ""})
    project.build()
    assert pack(project, "level.pak")["ball.out"] == b"2\n"


def test_a_failing_base_hides_no_other_failure(project):
    project.configure(SCRIPTS, PACKS | {"without": "common.pak"}, targets=["level.pak"])
    project.write({"level.src": "emit rock.out", "common.src": "fail one", "rock.src": "fail two"})
    result = project.fail()
    assert (list(result.failures), result.counts["skipped"]) == (["common.out", "rock.out"], 1)


def test_the_bases_of_a_base_count_too(project):
    rules = [PACKS | {"output": f"{name}.pak", "input": f"{name}.out", "without": base} for name, base in (("a", []), ("b", "a.pak"), ("c", "b.pak"))]
    project.configure(SCRIPTS, *rules, targets=["c.pak"])
    project.write({"a.src": "emit x.out", "b.src": "", "c.src": "emit x.out", "x.src": ""})
    project.build()
    made = pack(project, "c.pak")
    assert (list(made.entries), made.index["bases"]) == (["c.out"], ["a.pak", "b.pak"])


def test_each_language_gets_its_own_voices(project):
    project.configure(SCRIPTS, LANGUAGES, targets=["a.*.pak"])
    project.write({"a.src": "emit voice/{lang}/hi.out\nemit b.{lang}.pak\nemit {odd}.out", "b.src": "", "{odd}.src": ""})
    project.write({"voice/en/hi.src": "say Hello", "voice/fr/hi.src": "say Bonjour"})
    project.build("a.fr.pak")
    assert "voice/en/hi.out" not in files_in(project.out / "default")
    french = pack(project, "a.fr.pak")
    assert french.texts() == {"a.out": "", "voice/fr/hi.out": "Bonjour\n", "{odd}.out": ""}
    assert french.entries["a.out"]["references"] == ["b.fr.pak", "voice/fr/hi.out", "{odd}.out"]
    assert (french.index["bindings"], list(pack(project, "b.fr.pak").entries)) == (["lang=fr"], ["b.out"])

    project.build()
    project.write({"voice/en/hi.src": "say Hi"})
    assert project.build().counts["ran"] == 2
    project.remove("voice/en/hi.src")
    result = project.fail()
    assert list(result.failures) == ["a.en.pak"]
    mentions(result.messages, "'a.out' refers to 'voice/en/hi.out'", "there is no 'voice/en/hi.src'")


def test_a_pack_must_say_which_languages_it_holds(project):
    project.write({"a.src": "emit hi.{lang}.out", "hi.en.src": "", "hi.fr.src": ""})
    project.configure(SCRIPTS, PACKS, targets=["a.pak"])
    mentions(project.fail().messages, "'a.out' refers to 'hi.{lang}.out'", "gives {lang} no value", "bind.lang")
    project.configure(SCRIPTS, PACKS | {"bind": {"lang": ["en", "fr"]}}, targets=["a.pak"])
    project.build()
    assert list(pack(project, "a.pak").entries) == ["a.out", "hi.en.out", "hi.fr.out"]

    project.configure(SCRIPTS, LANGUAGES | {"without": "{path}.pak"}, PACKS | {"bind": {"lang": []}}, targets=["a.fr.pak"])
    project.build()
    assert [list(pack(project, name).entries) for name in ("a.pak", "a.fr.pak")] == [["a.out"], ["hi.fr.out"]]


def test_a_placeholder_of_a_packs_own_binds_references(project):
    project.write({"a.src": "emit rock.{quality}.out", "rock.low.src": "", "rock.{quality}.src": ""})
    project.configure(SCRIPTS, PACKS, targets=["a.pak"])
    project.build()
    assert list(pack(project, "a.pak").entries) == ["a.out", "rock.{quality}.out"]
    project.configure(SCRIPTS, PACKS | {"bind": {"quality": "low"}}, targets=["a.pak"])
    project.build()
    assert list(pack(project, "a.pak").entries) == ["a.out", "rock.low.out"]


def test_entries_are_aligned_shared_and_compressed_where_that_pays(project, anywhere):
    noise, text = random.Random(1).randbytes(3_000_000), b"many words " * 300_000
    files = {"noise": noise, "text": text, "twin": text, "empty": b"", "small": b"x"}
    project.write({f"{name}.raw": data for name, data in files.items()} | {"mapped.KTX2": text})
    settings = {"alignment": 4096, "uncompressed": ["ktx2"]}
    project.configure(COPIES, {"output": "x.pak", "processor": "pack", "needs": ["*.bin", "*.KTX2"], "settings": settings}, targets=["x.pak"])
    project.build()
    made = pack(project, "x.pak")
    assert {name: made[f"{name}.bin"] for name in files} == files and made["mapped.KTX2"] == text
    assert {name: len(entry["frames"]) for name, entry in made.entries.items() if "frames" in entry} == {"text.bin": 4, "twin.bin": 4}
    assert made.entries["text.bin"]["offset"] == made.entries["twin.bin"]["offset"]
    assert made.path.stat().st_size < len(noise) + len(text) + 30_000


def test_a_pack_is_the_same_on_any_number_of_cores_and_from_the_cache(project, worker, local_cache):
    generator = random.Random(2)
    project.write({f"{n}.raw": generator.randbytes(50) * generator.randrange(40_000) for n in range(40)})
    project.configure(COPIES, {"output": "x.pak", "processor": "pack", "closure": "*.bin", "cache": "always"}, targets=["x.pak"])
    results = set()
    for options in (["-j", "1"], ["-j", "8", "--no-cache"], [*worker.only, "--no-cache"], []):
        project.start_afresh()
        log = project.build(*options).log
        results.add((project.out / "default/x.pak").read_bytes())
    assert len(results) == 1 and "reused" in next(line for line in log.splitlines() if "x.pak" in line)


def test_a_pack_past_its_budget_fails_and_names_its_largest_entries(project):
    project.write({"big.raw": random.Random(3).randbytes(1 << 20), "small.raw": "x"})
    rule = {"output": "x.pak", "processor": "pack", "closure": "*.bin"}
    project.configure(COPIES, rule | {"settings": {"budget": 0.5}}, targets=["x.pak"])
    mentions(project.fail().failures["x.pak"], "x.pak: the pack takes 1.0", "budget of 0.5", "'big.bin' (1 MiB), 'small.bin'")
    assert not (project.out / "default/x.pak").exists()
    project.configure(COPIES, rule | {"settings": {"budget": 1.1}}, targets=["x.pak"])
    project.build()


def test_without_a_placeholder_a_failed_asset_skips_the_pack(project):
    project.configure(SCRIPTS, PACKS, targets=["a.pak"])
    project.write({"a.src": "emit b.out\nemit c.out", "b.src": "fail broken", "c.src": ""})
    assert project.fail().counts == {"ran": 2, "failed": 1, "skipped": 1}


def test_a_placeholder_stands_in_until_the_asset_is_mended(project, anywhere, local_cache):
    project.configure(GUARDED | {"cache": "always"}, PACKS | {"cache": "always"}, targets=["a.pak"])
    project.write({"a.src": "emit b.out", "b.src": "fail broken", "spare.src": "say pink\nemit dye.out", "dye.src": ""})
    result = project.fail()
    assert (result.counts, list(result.failures)) == ({"ran": 4, "failed": 1}, ["b.out"])
    mentions(result.log, "'spare.out' stands in for 'b.out'")
    made = pack(project, "a.pak")
    assert made.texts() == {"a.out": "", "b.out": "pink\n", "dye.out": ""} and made.entries["b.out"]["stand_in"] == "spare.out"
    assert "b.out" not in files_in(project.out / "default")
    assert project.fail().counts == {"up_to_date": 4, "failed": 1}
    assert project.kiln("get", *project.options, "a.pak").status == 1

    project.start_afresh()
    assert project.fail().counts == {"cached": 3, "ran": 1, "failed": 1}

    # Even with the placeholder's very bytes, it is now the real thing.
    project.write({"b.src": "say pink\nemit dye.out"})
    assert project.build().counts == {"ran": 2, "up_to_date": 2}
    assert "stand_in" not in pack(project, "a.pak").entries["b.out"]
    assert set(files_in(project.out / "default")) == {"a.out", "a.pak", "b.out", "dye.out"}


def test_a_placeholder_stands_in_for_a_root_and_for_what_is_missing_or_skipped(project):
    project.configure(GUARDED, LANGUAGES, targets=["a.en.pak", "bad.en.pak"])
    project.write({"a.src": "emit gone.out\nemit hi.{lang}.out\nemit user.out", "user.src": "read bad.out", "bad.src": "fail no"})
    project.write({"spare.src": "say pink"})
    result = project.fail()
    assert sorted(failure["name"] for failure in result.report["failures"]) == ["bad.out", "gone.out", "hi.en.out"]
    assert pack(project, "a.en.pak").texts() == {"a.out": "", "gone.out": "pink\n", "hi.en.out": "pink\n", "user.out": "pink\n"}
    assert pack(project, "bad.en.pak").texts() == {"bad.out": "pink\n"}


def test_a_placeholder_that_is_missing_or_fails_leaves_no_pack(project):
    project.configure(GUARDED, PACKS, targets=["a.pak"])
    project.write({"a.src": "emit b.out", "b.src": "fail broken"})
    mentions(project.fail().failures["a.pak"], "'b.out' needs its placeholder", "'spare.out' does not exist")
    project.write({"spare.src": "fail too"})
    assert project.fail().counts == {"up_to_date": 1, "failed": 2, "skipped": 1}


def test_a_tool_depends_on_a_closure(project, watched):
    report = tool("report", None, "sh", "-c", 'ls art >report; printf "%s\\n" "$@" >>report', "sh", "{closure}", closure="a.pak")
    project.configure(SCRIPTS, PACKS, report, targets=["report"])
    project.write({"a.src": "emit art/b.pak", "art/b.src": "say 1"})
    project.build()
    assert (project.out / "default/report").read_text().split() == ["b.pak", "b.src", "a.pak", "art/b.pak"]
    assert project.build().counts == {"up_to_date": 5}
    project.write({"art/b.src": "say 2"})
    assert project.build().counts == {"ran": 3, "up_to_date": 2}


def test_a_tool_can_bake_what_its_own_closure_refers_to(project):
    bake = tool("a.light", None, "sh", "-c", 'cat "$@" >a.light', "sh", "{closure}", closure="a.out")
    project.configure(SCRIPTS, PACKS, bake, targets=["a.pak"])
    project.write({"a.src": "say room\nemit lamp.out\nemit a.light", "lamp.src": "say lamp"})
    project.build()
    assert pack(project, "a.pak")["a.light"] == b"room\nlamp\n"


def test_a_member_that_needs_its_own_pack_is_a_named_cycle(project):
    project.configure(SCRIPTS, PACKS, targets=["a.pak"])
    project.write({"a.src": "emit b.out", "b.src": "read a.pak"})
    mentions(project.fail().failures["a.pak"], "dependency cycle", "b.out -> a.pak")


def test_get_builds_a_packs_closure(project):
    project.configure(SCRIPTS, PACKS)
    project.write({"a.src": "emit b.out", "b.src": "emit c.out", "c.src": ""})
    assert project.kiln("get", "a.pak").stdout == (project.out / "default/a.pak").read_bytes()
    assert list(pack(project, "a.pak").entries) == ["a.out", "b.out", "c.out"]


def test_a_deep_closure_takes_no_longer_than_its_members(project):
    project.configure(SCRIPTS, PACKS, targets=["0.pak"])
    project.write({f"{n}.src": f"emit {(n + 1) % 5000}.out" for n in range(5000)})
    project.build()
    assert len(pack(project, "0.pak").entries) == 5000


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"without": "a.pak"}, "'without' is only for a pack, or a rule with 'closure'"),
        ({"bind": {"lang": "en"}}, "'bind' is only for a pack"),
        ({"closure": "../x"}, "leaves the project"),
        ({"placeholder": "*.out"}, "cannot be a glob"),
        ({"command": ["cat", "{closure}"]}, "the rule has no 'closure'"),
    ],
)
def test_mistakes_in_rules_give_their_line(project, keys, message):
    project.configure({"output": "x", "command": ["true"]} | keys)
    mentions(project.refuse(), "kiln.toml:", message)


def test_a_base_must_be_made_from_a_closure(project):
    project.configure(SCRIPTS, PACKS | {"without": "b.out"}, targets=["a.pak"])
    project.write({"a.src": "", "b.src": ""})
    mentions(project.fail().failures["a.pak"], "'b.out' is under `without`")


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILN_TEST_SEEDS", 3))))
def test_packs_equal_clean_ones_after_any_edits(project, tmp_path, seed):
    generator = random.Random(seed)
    stems = ["a", "b", "c", "d", "e", "common", "v.en", "v.fr"]
    references = [f"{stem}.out" for stem in stems] + ["v.{lang}.out", "b.{lang}.pak"]

    def edit(stem):
        lines = [f"say {generator.randrange(2)}", *(f"emit {name}" for name in generator.sample(references, generator.randrange(3)))]
        project.write({f"{stem}.src": "\n".join(lines + ["fail no"] * (generator.random() < 0.1))})

    for stem in stems:
        edit(stem)
    project.write({"spare.src": "say spare"})
    for step in range(25):
        if step % 8 == 0:
            rules = generator.choice([SCRIPTS, GUARDED, GUARDED]), LANGUAGES | {"without": generator.choice([[], "common.{lang}.pak"])}
            project.configure(*rules, targets=["a.*.pak"])
        edit(generator.choice(stems))
        result = project.build(status=None)
        clean = project.build("--out", tmp_path / f"out{step}", "--state", tmp_path / f"state{step}", status=None)
        assert result.failures == clean.failures
        made, expected = files_in(project.out), files_in(tmp_path / f"out{step}")
        # After a failure, what was built before stays.
        assert made == expected if result.report["ok"] else expected.items() <= made.items()


@pytest.mark.large
def test_a_pack_past_4_gib_streams_in_little_memory(project, launcher, tmp_path):
    noise = shell("{n}.bin", 'head -c 2300M /dev/zero | openssl enc -aes-128-ctr -K "$(echo $1 | md5sum | cut -c-32)" -iv 00 2>/dev/null >"$1"', each={"n": [1, 2]})
    project.configure(noise, COPIES, {"output": "x.pak", "processor": "pack", "closure": "*.bin"}, targets=["x.pak"])
    project.write({"z.raw": "last " * 100})
    project.build(prefix=["/usr/bin/time", "-f", "%M", "-o", tmp_path / "peak"])
    made = pack(project, "x.pak")
    assert made.entries["z.bin"]["offset"] > 4 << 30 and made["z.bin"] == b"last " * 100
    assert int((tmp_path / "peak").read_text()) < 200 << 10
    assert launcher.run(KILN, "inspect", "--verify", made.path).status == 0
    project.start_afresh()
