"""Static, dynamic and runtime dependencies, absences, listings and cycles."""

import pytest

from harness.project import SCRIPTS, copy, mentions, script


@pytest.mark.parametrize("declaration", ["", "depend b.out\n"])
def test_reading_an_output_builds_it_first(anywhere, project, declaration):
    project.write({"a.src": declaration + "read b.out", "b.src": "read data", "data": "one", "c.src": ""})
    assert project.build("a.out").counts == {"ran": 2}
    project.write({"data": "two"})
    assert project.build("a.out").counts == {"ran": 2}
    assert project.outputs() == {"a.out": "two", "b.out": "two"}


@pytest.mark.parametrize("keys", [{"needs": ["b.out"]}, {"settings": {"uses": ["b.out"]}}, {"run": "depend b.out"}])
def test_a_declared_dependency_counts_even_if_never_read(anywhere, project, keys):
    project.configure(script("top", **keys), SCRIPTS, targets=["top"])
    for text in ("one", "two"):
        project.write({"b.src": f"say {text}"})
        assert project.build().counts == {"ran": 2}


def test_an_equal_result_stops_the_rebuild(anywhere, project):
    project.write({"a.src": "read b.out", "b.src": "read c.out", "c.src": "say same"})
    project.build()
    project.write({"c.src": "# A comment.\nsay same"})
    assert project.build().counts == {"ran": 1, "up_to_date": 2}


def test_a_file_no_longer_read_is_no_longer_a_dependency(project):
    project.write({"a.src": "read old", "old": "1", "new": "2"})
    project.build()
    project.write({"a.src": "read new"})
    project.build()
    project.remove("old")
    assert project.build().counts == {"up_to_date": 1}


def test_a_dependency_that_is_no_longer_wanted_is_not_built(anywhere, project):
    project.write({"a.src": "follow choice", "choice": "old.out", "old.src": "say old", "new.src": "say new"})
    project.build("a.out")
    project.write({"choice": "new.out", "old.src": "fail not wanted"})
    assert project.build("a.out").counts == {"ran": 2}
    assert project.outputs()["a.out"] == "new\n"


@pytest.mark.parametrize("appearing", ["deep/down/x.out", "deep/down/x.src"], ids=["source", "derivable"])
def test_an_absence_is_a_dependency(anywhere, project, appearing):
    project.write({"a.src": "probe deep/down/x.out"})
    project.build("a.out")
    project.write({"deep/down/unrelated": ""})
    assert project.build("a.out").counts == {"up_to_date": 1}
    project.write({appearing: ""})
    project.build("a.out")
    assert project.outputs()["a.out"] == "present\n"
    project.remove("deep")
    project.build("a.out")
    assert project.outputs()["a.out"] == "absent\n"


def test_a_new_rule_ends_an_absence(project):
    project.write({"a.src": "probe extra"})
    project.build()
    project.configure(SCRIPTS, script("extra", run="say x"))
    project.build()
    assert project.outputs() == {"a.out": "present\n", "extra": "x\n"}


def test_a_listing_depends_on_names_and_not_on_contents(anywhere, project):
    project.write({"a.src": "list art", "art/z": "", "art/B": "", "art/sub/x": ""})
    project.build()
    assert project.outputs()["a.out"] == "B\nsub/\nz\n"
    project.write({"art/z": "edited", "art/sub/y": "", "art/Thumbs.db": ""})
    assert project.build().counts == {"up_to_date": 1}
    project.write({"art/m": ""})
    project.remove("art/z")
    project.build()
    assert project.outputs()["a.out"] == "B\nm\nsub/\n"


def test_a_listing_shows_static_dependencies_but_no_other_output(anywhere, project):
    project.configure(script("index", run="read art/b.out\nlist art", needs=["art/a.out"]), SCRIPTS)
    project.write({"art/a.src": "", "art/b.src": "", "art/c.src": ""})
    project.build()
    project.build("index")
    assert project.outputs()["index"].split() == ["a.out", "a.src", "b.src", "c.src"]


def test_a_glob_in_a_processor_follows_derived_names(anywhere, project):
    project.write({"a.src": "gather parts/**/*.out", "parts/2.src": "say two"})
    project.build("a.out")
    project.write({"parts/1/x.src": "say one"})
    assert project.build("a.out").counts == {"ran": 2, "up_to_date": 1}
    assert project.outputs()["a.out"] == "one\ntwo\n"


@pytest.mark.parametrize("verb", ["read", "probe", "depend"])
def test_a_failed_dependency_skips_its_users(anywhere, project, verb):
    project.write({"a.src": f"{verb} b.out", "b.src": "say good", "top.src": "read a.out"})
    project.build()
    before = project.outputs()
    project.write({"a.src": f"say edited\n{verb} b.out", "b.src": "fail broken"})
    result = project.fail()
    assert result.counts == {"failed": 1, "skipped": 2}
    assert list(result.failures) == ["b.out"]
    assert project.outputs() == before


def test_runtime_dependencies_join_the_build_and_never_dirty_the_emitter(anywhere, project):
    project.configure(SCRIPTS, targets=["a.out"])
    project.write({"a.src": "emit b.out", "b.src": "emit c.out", "c.src": "say one", "unused.src": ""})
    assert project.build().counts == {"ran": 3}
    project.write({"c.src": "say two"})
    assert project.build().counts == {"ran": 1, "up_to_date": 2}
    assert project.outputs() == {"a.out": "", "b.out": "", "c.out": "two\n"}
    project.write({"b.src": ""})
    project.build()
    assert project.outputs() == {"a.out": "", "b.out": ""}


def test_runtime_dependencies_may_form_cycles(project):
    project.write({"a.src": "emit b.out\nemit a.out", "b.src": "emit a.out\nread a.out"})
    assert project.build("a.out").counts == {"ran": 2}
    assert project.build("a.out").counts == {"up_to_date": 2}


def test_a_failed_runtime_dependency_does_not_block_the_emitter(project):
    project.write({"a.src": "say fine\nemit b.out", "b.src": "fail broken"})
    assert project.fail("a.out").counts == {"ran": 1, "failed": 1}
    assert project.outputs() == {"a.out": "fine\n"}


def test_a_lost_runtime_dependency_names_its_up_to_date_emitter(project):
    project.write({"hero.src": "emit sword.out", "sword.src": ""})
    project.build("hero.out")
    project.remove("sword.src")
    result = project.fail("hero.out")
    assert result.counts["up_to_date"] == 1
    mentions(result.messages, "hero.out", "sword.out")


def test_a_raw_source_as_runtime_dependency_needs_a_copy_rule(project):
    project.write({"hero.src": "emit voice.ogg", "voice.ogg": "sound"})
    mentions(project.fail().messages, "hero.out", "voice.ogg", "copy")
    project.configure(SCRIPTS, copy("{path}.ogg", "{path}.ogg"))
    assert project.build().counts == {"ran": 1, "up_to_date": 1}
    assert project.outputs()["voice.ogg"] == "sound"


def test_a_cycle_is_named_and_can_be_mended(anywhere, project):
    project.write({"a.src": "read b.out", "b.src": "depend c.out", "c.src": "read a.out"})
    project.write({"user.src": "read a.out", "other.src": ""})
    result = project.fail()
    assert result.counts == {"failed": 3, "skipped": 1, "ran": 1}
    mentions(result.failures["a.out"], "cycle", "a.out", "b.out", "c.out")
    project.write({"c.src": ""})
    assert project.build().counts == {"ran": 4, "up_to_date": 1}


def test_a_cycle_of_needs_is_named(project):
    project.configure(script("x.out", needs=["y.out"]), script("y.out", needs=["x.out"]))
    result = project.fail()
    assert result.counts == {"failed": 2}
    mentions(result.failures["x.out"], "cycle", "x.out", "y.out")


def test_reversing_a_dependency_is_not_a_cycle(project):
    project.write({"a.src": "follow for-a", "b.src": "follow for-b", "data": "x"})
    for of_a, of_b in (("b.out", "data"), ("data", "a.out")):
        project.write({"for-a": of_a, "for-b": of_b})
        assert project.build().counts == {"ran": 2}


def test_an_action_never_sees_its_earlier_output(anywhere, project):
    project.write({"a.src": "say earlier"})
    project.build()
    project.write({"a.src": "say later\nread a.out"})
    assert "a.out" in project.fail().failures["a.out"]


def test_a_long_chain_builds_with_one_slot(project):
    length = 2000
    project.write({f"{i}.src": f"read {i + 1}.out" for i in range(length)} | {f"{length}.src": "say end"})
    assert project.build("0.out", "-j", 1).counts == {"ran": length + 1}
    assert project.build("0.out").counts == {"up_to_date": length + 1}
    assert project.outputs()["0.out"] == "end\n"
