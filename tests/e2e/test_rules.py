"""The keys of a rule, platforms, and how names find their rules."""

from harness.project import SCRIPTS, copy, mentions, script, toml_table

PLATFORMS = ["pc", "mobile"]


def test_the_first_input_that_exists_is_used(project):
    project.configure(copy("{path}.out", ["{path}.png", "{path}.jpg"]))
    project.write({"a.jpg": "jpg"})
    project.build()
    project.write({"a.png": "png"})
    project.build()
    assert project.outputs() == {"a.out": "png"}
    project.remove("a.png")
    project.build()
    assert project.outputs() == {"a.out": "jpg"}


def test_the_first_rule_whose_input_exists_wins(project):
    project.configure(copy("{path}.out", "{path}.first"), copy("{path}.out", "{path}.second"))
    project.write({"a.first": "1", "a.second": "2", "b.second": "2"})
    assert project.build().counts == {"ran": 2}
    assert project.outputs() == {"a.out": "1", "b.out": "2"}


def test_an_input_may_be_derived(project):
    project.configure(copy("{path}.out", "{path}.mid"), copy("{path}.mid", "{path}.raw"))
    project.write({"a.raw": "x"})
    project.build()
    assert project.outputs() == {"a.mid": "x", "a.out": "x"}


def test_a_rule_appears_once_in_a_chain_of_inputs(project):
    project.configure(copy("{path}.z", "{path}"), targets=["art/*.z"])
    project.write({"art/a": "x"})
    project.build()
    assert project.outputs() == {"art/a.z": "x"}
    mentions(project.fail("art/a.z.z").messages, "art/a.z.z")


def test_an_input_named_like_its_output_is_the_source(anywhere, project):
    project.configure(script("{path}.txt", "{path}.txt"), SCRIPTS)
    project.write({"a.txt": "say cooked", "user.src": "read a.txt"})
    project.build()
    assert project.outputs() == {"a.txt": "cooked\n", "user.out": "cooked\n"}
    assert (project / "a.txt").read_text() == "say cooked"


def test_a_source_hidden_by_an_output_is_an_error(project):
    project.write({"a.src": "", "b.src": ""})
    project.build()
    project.write({"a.out": "a source"})
    mentions(project.fail().failures["a.out"], "a.out", "source")
    assert (project / "a.out").read_text() == "a source"
    project.remove("a.out")
    assert project.build().failures == {}


def test_earlier_placeholders_take_the_longest_text(project):
    project.configure(script("{first}-{second}.out", run="say {first}|{second}"))
    project.build("a-b/c-d.out")
    assert project.outputs() == {"a-b/c-d.out": "a-b/c|d\n"}
    mentions(project.fail("a-.out").messages, "a-.out")


def test_a_placeholder_gives_up_text_so_that_the_input_exists(project):
    project.configure(script("{level}.{variant}.out", "{level}.src", run="say {level}|{variant}"))
    project.write({"cave.src": ""})
    project.build("cave.v1.2.out")
    assert project.outputs() == {"cave.v1.2.out": "cave|v1.2\n"}


def test_each_multiplies_outputs_and_matches_only_its_values(project):
    project.configure(script("{level}.{lang}.out", "{level}.src", run="say {lang}", each={"lang": ["en", "fr"]}))
    project.write({"a.b.src": ""})
    project.build()
    assert project.outputs() == {"a.b.en.out": "en\n", "a.b.fr.out": "fr\n"}
    mentions(project.fail("a.b.de.out").messages, "a.b.de.out")


def test_each_may_give_settings_a_value(project):
    each = {"size": {"small": {}, "large": {"repeat": 3}}}
    project.configure(script("{size}.out", each=each, settings={"title": "x", "repeat": 2}))
    project.build()
    assert project.outputs() == {"small.out": "x\n" * 2, "large.out": "x\n" * 3}


def test_an_unbound_placeholder_is_built_only_when_named(project):
    project.configure(script("noise/{seed}.out", run="say {seed}"), SCRIPTS)
    project.write({"a.src": "emit noise/7.out"})
    project.build("noise/42.out")
    assert project.outputs() == {"noise/42.out": "42\n"}
    project.build()
    assert project.outputs() == {"a.out": "", "noise/7.out": "7\n"}


def test_placeholders_and_braces_work_in_every_string(project):
    rule = script("{{{name}}}.out", "{name}.src", run="say {{{platform}}}\nneeds", needs=["{platform}/{name}"])
    project.configure(rule, platforms=PLATFORMS)
    project.write({"a.src": "", "pc/a": ""})
    project.build()
    assert project.outputs("pc") == {"{a}.out": "{pc}\npc/a\n"}


def test_needs_takes_names_and_sorted_globs(anywhere, project):
    project.configure(script("pak", run="needs", needs=["z.txt", "art/*.out"]), SCRIPTS, targets=["pak"])
    project.write({"z.txt": "", "art/c.src": "", "art/b.out": "a source"})
    assert project.build().counts == {"ran": 2}
    project.write({"art/a.src": ""})
    assert project.build().counts == {"ran": 2, "up_to_date": 1}
    assert project.outputs()["pak"].split() == ["z.txt", "art/a.out", "art/b.out", "art/c.out"]


def test_a_missing_need_is_named(project):
    project.configure(script("a.out", needs=["palette.txt"]))
    mentions(project.fail().failures["a.out"], "palette.txt")


def test_exclude_passes_a_name_to_later_rules(project):
    project.configure(SCRIPTS | {"exclude": ["raw/**", "wip/**"]}, copy("raw/{path}.out", "raw/{path}.src"))
    project.write({name: "say x" for name in ("a.src", "raw/b.src", "wip/deep/c.src")})
    project.build()
    assert project.outputs() == {"a.out": "x\n", "raw/b.out": "say x"}


def test_included_files_add_rules_and_are_followed(project):
    project.configure(include=["rules/*.toml"])
    project.write({"rules/b.toml": toml_table("[[rule]]", script("x.out", run="say b"))})
    project.build()
    assert project.outputs() == {"x.out": "b\n"}
    project.write({"rules/a.toml": toml_table("[[rule]]", script("x.out", run="say a"))})
    project.build()
    assert project.outputs() == {"x.out": "a\n"}


def test_the_first_platform_is_the_default_and_others_are_chosen(project):
    project.configure(script("a.out", run="say {platform}"), platforms=["pc", "mobile", "console", "arcade"])
    assert project.build().counts == {"ran": 1}
    assert project.outputs("pc") == {"a.out": "pc\n"}
    assert project.build("-p", "mobile", "-p", "console").counts == {"ran": 2}
    assert project.build("-p", "all").counts == {"ran": 1, "up_to_date": 3}
    assert project.outputs("arcade") == {"a.out": "arcade\n"}


def test_a_platform_overrides_keys_and_merges_tables(project):
    override = {"mobile": {"input": "{path}.small", "settings": {"repeat": 2}}}
    project.configure(SCRIPTS | {"settings": {"title": "t"}, "platform": override}, platforms=PLATFORMS)
    project.write({"a.src": "say big", "a.small": "say small"})
    project.build("-p", "all")
    assert project.outputs("pc") == {"a.out": "t\nbig\n"}
    assert project.outputs("mobile") == {"a.out": "t\nt\nsmall\n"}


def test_a_rule_may_be_for_some_platforms(project):
    project.configure(script("all.out"), script("touch.out", platforms=["mobile"]), platforms=PLATFORMS)
    project.build("-p", "all")
    assert project.outputs("pc").keys() == {"all.out"}
    assert project.outputs("mobile").keys() == {"all.out", "touch.out"}


def test_equal_actions_run_once(anywhere, project, gate):
    project.configure(SCRIPTS, platforms=["pc", "mobile", "console"])
    project.write({"a.src": gate.line + "say x\nemit b.out", "b.src": "say y"})
    build = project.start("a.out", "-p", "all")
    gate.next_visitor().release()  # A second run would wait at the gate for ever.
    assert build.finish().counts == {"ran": 2, "cached": 4}
    assert project.outputs("console") == project.outputs("pc") == {"a.out": "x\n", "b.out": "y\n"}


def test_actions_that_read_different_bytes_are_not_equal(anywhere, project):
    project.configure(SCRIPTS, script("flavour", run="say {platform}"), platforms=PLATFORMS)
    project.write({"a.src": "read flavour"})
    assert project.build("-p", "all").counts == {"ran": 4}
    assert [project.outputs(platform)["a.out"] for platform in PLATFORMS] == ["pc\n", "mobile\n"]


def test_building_one_platform_neither_sweeps_nor_refreshes_another(project):
    project.configure(SCRIPTS, platforms=PLATFORMS)
    project.write({"a.src": "say old", "b.src": ""})
    project.build("-p", "all")
    project.write({"a.src": "say new"})
    project.remove("b.src")
    project.build("-p", "pc")
    assert project.outputs("mobile") == {"a.out": "old\n", "b.out": ""}
    project.build("-p", "mobile")
    assert project.outputs("mobile") == {"a.out": "new\n"}
