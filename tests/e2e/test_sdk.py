"""Kiln and its SDK as they are installed, used from outside the tree."""

import re
import subprocess

import pytest

from harness.programs import BUILD, REPOSITORY, SANITIZERS
from harness.project import mentions

MANUAL = (REPOSITORY / "docs/writing-a-processor.md").read_text()

GREETER = """
#include <kiln/json.hpp>
#include <kiln/processor.hpp>
#include <processors/mesh/mesh_generated.h>

struct Greet {
    static constexpr std::string_view name = "greet";
    static constexpr unsigned version = 1;
    void build(kiln::sdk::BuildContext& context) const {
        const auto card = kiln::sdk::Json::read(context, context.input());
        context.write(context.output(), card.at("to").text() + kiln::cooked::MeshIdentifier());
    }
};
KILN_PLUGIN(Greet)
"""


def listing(language: str) -> str:
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.S)[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, stdout=subprocess.DEVNULL)
    return (folder / "first").rename(folder / "moved")


def compile_plugins(project, prefix) -> None:
    # Kiln::json is compiled as the rest of this build is.
    flags = [f"-DCMAKE_CXX_FLAGS=-fsanitize={SANITIZERS}"] if SANITIZERS else []
    for arguments in (["-B", "tools", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", *flags], ["--build", "tools"]):
        subprocess.run(["cmake", *arguments], cwd=project.root, check=True)
    assert str(REPOSITORY) + "/" not in (project / "tools/build.ninja").read_text().replace(str(prefix), "")


def test_the_manuals_processor_builds_outside_the_tree_and_runs_anywhere(project, prefix, launcher, farm):
    assert len(listing("cpp").splitlines()) < 40
    project.write({"join.cpp": listing("cpp"), "CMakeLists.txt": listing("cmake"), "kiln.toml": listing("toml")})
    compile_plugins(project, prefix)
    project.write({"text/all.list": "a.txt\r\n\r\nsub\\b.txt\r\n", "text/a.txt": "A", "text/sub/b.txt": "B"})
    for options, place in (([], "1 ran ("), (farm.start_bare(project.root, prefix).only, "1 on workers")):
        project.start_afresh()
        built = launcher.run(prefix / "bin/kiln", "build", "-C", project.root, "text/all.joined", *options)
        mentions(built.stderr, place)
        assert project.outputs() == {"text/all.joined": "A\nB\n"}
    mentions(launcher.run(prefix / "bin/kiln", "processors", "-C", project.root).stdout.decode(), "from tools/libjoin.so", "\npack (")


def test_the_json_reader_and_the_formats_are_installed(project, prefix):
    lists = listing("cmake").replace("REQUIRED", "REQUIRED COMPONENTS json") + "target_link_libraries(join PRIVATE Kiln::json)"
    project.write({"join.cpp": GREETER, "CMakeLists.txt": lists, "a.json": '{"to": "Ada"} // hello', "b.json": '\n{"to": 1}'})
    compile_plugins(project, prefix)
    project.configure({"output": "{path}.out", "input": "{path}.json", "processor": "greet"}, plugins=["tools/libjoin.so"])
    assert project.fail().failures == {"b.out": "b.json:2: 'to' must be a text in quotes"}
    assert project.outputs() == {"a.out": "AdaKMSH"}
