"""The `shader` processor, checked with spirv-val and read back with spirv-dis."""

import math
import re
import subprocess
from decimal import Decimal

import pytest

from harness.project import files_in, mentions, script
from harness.same_bytes import assert_same_on_an_old_cpu

STAGES = ["vert", "tesc", "tese", "geom", "frag", "comp", "task", "mesh", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall"]
SHADERS = {
    "output": "{path}.{stage}.spv",
    "input": ["{path}.{stage}", "{path}.{stage}.glsl", "{path}.{stage}.hlsl"],
    "each": {"stage": STAGES},
    "processor": "shader",
}
VARIANTS = SHADERS | {"output": "{path}.{stage}+{variants}.spv"}

TEXTURED = """cbuffer Look : register(b0) { float glow; float3 tint; };
Texture2D albedo : register(t0);
SamplerState smooth : register(s0);
float4 main(float2 uv : TEXCOORD0) : SV_Target { return albedo.Sample(smooth, uv) * float4(tint, glow); }
"""


def fragment(value: str, before: str = "") -> str:
    return f"#version 450\n{before}\nlayout(location = 0) out float colour;\nvoid main() {{ colour = {value}; }}\n"


def configure(project, *rules, **settings) -> None:
    project.configure(SHADERS | {"settings": settings}, VARIANTS | {"settings": settings}, *rules, targets=["**/*.spv"])


def assembly(project, name: str, target: str = "vulkan1.1") -> str:
    path = project.out / "default" / name
    subprocess.run(["spirv-val", "--target-env", target, path], check=True)
    return subprocess.run(["spirv-dis", path], check=True, capture_output=True, text=True).stdout


def constant(project, name: str) -> float:
    [value] = re.findall(r"OpConstant %float (\S+)", assembly(project, name))
    return float(value)


@pytest.fixture
def shaders(project):
    configure(project, include_folders=["first", "second"])
    return project


def test_the_extension_gives_the_stage_and_the_language(project):
    rays, meshes = "#extension GL_EXT_ray_tracing : require\n", "#extension GL_EXT_mesh_shader : require\n"
    sources = {
        "a.VERT": ("Vertex", ""),
        "a.tesc": ("TessellationControl", "layout(vertices = 3) out;"),
        "a.tese": ("TessellationEvaluation", "layout(triangles) in;"),
        "a.geom": ("Geometry", "layout(points) in; layout(points, max_vertices = 1) out;"),
        "a.frag.GLSL": ("Fragment", ""),
        "c++.comp": ("GLCompute", ""),
        "a.task": ("TaskEXT", meshes),
        "a.mesh": ("MeshEXT", meshes + "layout(points, max_vertices = 1, max_primitives = 1) out;"),
        "a.rgen": ("RayGeneration", rays),
        "a.rint": ("Intersection", rays),
        "a.rahit": ("AnyHit", rays),
        "a.rchit": ("ClosestHit", rays),
        "a.rmiss": ("Miss", rays),
        "a.rcall": ("Callable", rays),
    }
    configure(project, target="vulkan1.2")
    project.write({name: f"#version 460\n{text}\nvoid main() {{}}" for name, (_, text) in sources.items()})
    project.write({"b.frag.HLSL": "float4 main() : SV_Target { return 1; }"})
    assert project.build().counts == {"ran": 15}
    for name, (model, _) in (sources | {"b.frag": ("Fragment", "")}).items():
        mentions(assembly(project, name.removesuffix(".GLSL").lower() + ".spv", "vulkan1.2"), f"OpEntryPoint {model}")


@pytest.mark.parametrize("target, version", [("vulkan1.0", "1.0"), ("vulkan1.3", "1.6"), ("opengl4.5", "1.0")])
def test_each_target_gets_its_version(project, target, version):
    configure(project, target=target)
    project.write({"a.frag": fragment("1.0")})
    project.build()
    mentions(assembly(project, "a.frag.spv", target), f"Version: {version}", "OriginLower" if "gl" in target else "OriginUpper")


def test_code_is_optimised_and_stripped_unless_settings_say_otherwise(project):
    project.write({"a.frag": fragment("twice(1.5)", "float twice(float x) { return x + x; }")})
    for settings, called, named in [({}, False, False), ({"optimise": "size", "debug": True}, False, True), ({"optimise": "none"}, True, True)]:
        configure(project, **settings)
        project.build()
        text = assembly(project, "a.frag.spv")
        assert ("OpFunctionCall" in text, "OpName %colour" in text) == (called, named)


def test_only_the_variants_that_are_named_are_built(project):
    configure(project, defines=["LIGHTS=2", "BASE=100"])
    project.write({"a+b.frag": fragment("BASE + FOG * 10 + LIGHTS", "#ifndef FOG\n#define FOG 0\n#endif")})
    assert project.build().counts == {"ran": 1}
    expected = {"a+b.frag.spv": 102, "a+b.frag+FOG.spv": 112, "a+b.frag+FOG+LIGHTS=-0.5.spv": 109.5, "a+b.frag+FO.spv": 102}
    log = project.build(*expected).log
    assert {name: constant(project, name) for name in files_in(project.out / "default")} == expected
    assert re.findall(r"variant (\w+) changes nothing", log) == ["FO"]
    mentions(project.fail("a+b.frag+2D.spv", "a+b.frag+A+A.spv").messages, "cannot define '2D'", "A is defined twice")


def test_includes_are_dependencies_even_where_they_are_absent(shaders):
    shaders.write({"fx/a.frag": fragment("VALUE", '#include "lib\\outer.h"'), "fx/b.frag": fragment("0.0")})
    shaders.write({"fx/lib/outer.h": '#include "value.h"\n#if 0\n#include "unused.h"\n#endif', "second/value.h": "#define VALUE 1"})
    shaders.build()
    for value, nearer in enumerate(["second/value.h", "first/value.h", "fx/lib/value.h"], 2):
        shaders.write({nearer: f"#define VALUE {value}"})
        assert shaders.build().counts == {"ran": 1, "up_to_date": 1}
        assert constant(shaders, "fx/a.frag.spv") == value
    shaders.write({"fx/lib/unused.h": "", "first/value.h": "hidden"})
    assert shaders.build().counts == {"up_to_date": 2}

    shaders.write({"fx/lib/outer.h": "#include <value.h>\n#include </root.h>", "first/value.h": "", "root.h": "#define VALUE 9"})
    shaders.build()
    assert constant(shaders, "fx/a.frag.spv") == 9


def test_a_generated_include_is_built_first(project):
    configure(project, script("{name}.h", "{name}.src"))
    project.write({"a.frag": fragment("A + B", '#include "a.h"\n#include "b.h"'), "a.src": "say #define A 1", "b.src": "say #define B 2"})
    result = project.build()
    assert (result.counts, constant(project, "a.frag.spv")) == ({"ran": 3}, 3)
    assert "error" not in result.log
    project.write({"b.src": "fail no"})
    assert project.fail().counts == {"up_to_date": 1, "failed": 1, "skipped": 1}


def test_guards_and_pragma_once_end_a_cycle(shaders):
    shaders.write({
        "a.frag": fragment("one + two", '#include "once.h"\n#include "./once.h"\n#include "guarded.h"'),
        "once.h": ' # pragma once // Or twice\n#include "guarded.h"\nconst float one = 1;',
        "guarded.h": '#ifndef G\n#define G\n#include "once.h"\n#include "guarded.h"\nconst float two = 2;\n#endif',
    })
    assert "warning" not in shaders.build().log
    assert constant(shaders, "a.frag.spv") == 3


def test_errors_name_the_file_and_line_that_hold_them(shaders):
    cases = {
        "own": (fragment("nothing"), "own.frag:4: 'nothing' : undeclared identifier"),
        "inner": (fragment("1.0", "#include <bad: one.h>"), "first/bad: one.h:3: 'oops' : undeclared identifier"),
        "after": (fragment("nothing", '#include "deep40.h"'), "after.frag:4: 'nothing'"),
        "absent": (fragment("1.0", '#include "absent.h"'), "absent.frag:2: '#include' : not found"),
        "outside": (fragment("1.0", '#include "../a.h"'), "outside.frag: '../a.h' leaves the project"),
        "cycle": (fragment("1.0", '#include "x.h"'), "y.h:1: '#include' : includes make a cycle: x.h -> y.h -> x.h"),
        "deep": (fragment("1.0", '#include "deep0.h"'), "deep63.h:1: '#include' : includes are nested more than 64 deep"),
        "wide": (fragment("1.0", '#include "wide0.h"'), "come to more than 64 MiB"),
        "empty": ("", "empty.frag"),
        "utf16": (fragment("1.0").encode("utf-16-le"), "utf16.frag: not UTF-8 text"),
    }
    shaders.write({f"{name}.frag": text for name, (text, _) in cases.items()})
    shaders.write({"first/bad: one.h": "\r\n\r\nfloat f = oops;\r\n", "x.h": '#include "y.h"\n' * 2, "y.h": '#include "x.h"\n' * 2})
    shaders.write({f"deep{i}.h": f'#include "deep{i + 1}.h"' for i in range(70)} | {"deep70.h": ""})
    shaders.write({f"wide{i}.h": f'#include "wide{i + 1}.h"\n' * 2 for i in range(40)} | {"wide40.h": ""})
    failures = shaders.fail().failures
    for name, (_, message) in cases.items():
        mentions(failures[f"{name}.frag.spv"], message)


def test_a_warning_has_its_place_and_fails_only_on_request(project):
    project.write({"a.frag": fragment("1.0", '#include "a.h"'), "a.h": "\n#extension GL_KILN_none : enable"})
    configure(project)
    assert re.search(r"a\.h:2: .*extension not supported", project.build().log)
    configure(project, warnings_as_errors=True)
    mentions(project.fail().messages, "a.h:2: ")


def test_a_warning_of_two_lines_is_one_warning(shaders):
    shaders.write({"a.frag": fragment("x", "const mediump float x = 1.0;")})
    mentions(shaders.build().log, "a.frag:2: ", 'e.g.: "precision mediump int; precision highp float;"')


def test_hlsl_registers_may_not_share_a_binding(project):
    project.write({"a.frag.hlsl": TEXTURED, "b.frag.hlsl": re.sub(r" : register\(..\)", "", TEXTURED)})
    configure(project)
    failures = project.fail().failures
    assert list(failures) == ["a.frag.spv"]
    mentions(failures["a.frag.spv"], "share binding 0 of set 0", "`t_shift`")
    assert sorted(re.findall(r"Binding (\d+)", assembly(project, "b.frag.spv"))) == ["0", "1", "2"]
    configure(project, b_shift=1, t_shift=16, s_shift=32)
    project.build()
    assert sorted(re.findall(r"Binding (\d+)", assembly(project, "a.frag.spv"))) == ["1", "16", "32"]


def test_one_hlsl_file_may_hold_several_stages(project):
    stages = {"vert": {"entry_point": "vs"}, "frag": {"entry_point": "ps"}, "comp": {}}
    project.configure(SHADERS | {"input": "{path}.hlsl", "each": {"stage": stages}}, targets=["*.spv"])
    project.write({"a.hlsl": "float4 vs() : SV_Position { return 1; }\nfloat4 ps() : SV_Target { return 2; }"})
    assert project.fail().failures == {"a.comp.spv": "a.hlsl: there is no function 'main': set `entry_point`"}
    mentions(assembly(project, "a.vert.spv") + assembly(project, "a.frag.spv"), "Vertex %", '"vs"', "Fragment %", '"ps"')


def test_folded_constants_do_not_depend_on_the_instruction_set(shaders):
    """Takes powers that this machine's C library rounds the wrong way, as another machine's may not."""
    exact = {x: float(Decimal(x).exp()) for x in (i / 1000 for i in range(1, 10_000))}
    hard = [x for x in exact if math.exp(x) != exact[x]] or list(exact)[:10]
    shaders.write({"a.frag": fragment(" + ".join(f"abs(exp({x}) - {exact[x]!r}) * 1e20" for x in hard))})
    shaders.build()
    assert constant(shaders, "a.frag.spv") == 0


def test_an_old_cpu_gives_the_same_bytes(project):
    """With FMA and without, the C library's results for these differ in the last bit."""
    folded = "(sin(0.259) - 0.2561140335348) * 1e15 + (exp(0.529) - 1.6972342254930) * 1e15"
    project.write({"a.frag": fragment(folded)})
    assert_same_on_an_old_cpu(project, [SHADERS], ["*.spv"])


def test_bytes_depend_on_neither_the_place_nor_line_ends(project, worker):
    sources = {"a.frag": fragment("ONE", '#include "é.h"'), "é.h": "// Ça\n#define ONE \\\n 1\n", "b.frag.hlsl": TEXTURED}
    configure(project, debug=True, t_shift=1, s_shift=2)
    project.write(sources)
    project.build()
    expected = files_in(project.out)
    project.start_afresh()
    project.write({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in sources.items()})
    assert project.build(*worker.only).remote == 2
    assert files_in(project.out) == expected
