#include "common/digest.hpp"
#include "common/quick_hash.hpp"
#include "common/text.hpp"
#include "coordinator/project/glob.hpp"
#include "coordinator/project/pattern.hpp"
#include "tests/unit/support.hpp"

#include <algorithm>

namespace kiln::tests {
namespace {

using project::Bindings;
using project::Glob;
using project::Pattern;

// The placeholders are {a} and {b}.
Pattern pattern(std::string_view text) {
    return Pattern::parse(text, [](std::string_view name) {
        return Pattern::Piece{.placeholder = std::size_t{name == "a" ? 0U : 1U}};
    });
}

// Every way of matching, as "a|b", in the order offered.
Texts ways(std::string_view text, std::string_view name, std::optional<Texts> values_of_b = std::nullopt) {
    const std::vector<project::Placeholder> placeholders = {{"a"}, {"b", std::move(values_of_b)}};
    Texts found;
    pattern(text).match(name, placeholders, [&](const Bindings& bindings) {
        found.push_back(bindings[0] + '|' + bindings[1]);
        return false;
    });
    return found;
}

// The definition of a glob, for `**` as a whole part.
bool naive_match(std::string_view glob, std::string_view name) {
    if (glob == "**") return true;
    if (glob.starts_with("**/")) {
        const std::size_t slash = name.find('/');
        return naive_match(glob.substr(3), name) ||
               (slash != std::string_view::npos && naive_match(glob, name.substr(slash + 1)));
    }
    if (glob.starts_with('*')) {
        return naive_match(glob.substr(1), name) ||
               (!name.empty() && name.front() != '/' && naive_match(glob, name.substr(1)));
    }
    if (glob.empty() || name.empty()) return glob == name;
    return glob.front() == name.front() && naive_match(glob.substr(1), name.substr(1));
}

std::string random_path(Random& random, const Texts& parts) {
    std::string path = random.pick(parts);
    for (unsigned more = random.below(4); more > 0; --more) path += '/' + random.pick(parts);
    return path;
}

}  // namespace

TEST_CASE("a name is a plain relative path") {
    for (const char* name : {"a", "a/b.c", ".hidden", "a/...", "caf\u00e9 {x} $y", "a\\b"})
        CHECK_MESSAGE(is_name(name), std::string(name));
    for (const char* text : {"", "/", "/a", "a/", "a//b", ".", "..", "a/./b", "a/../b"})
        CHECK_MESSAGE(!is_name(text), std::string(text));
    CHECK(!is_name(std::string("a\0b", 3)));
    CHECK(is_name(std::string(max_name_size, 'a')));
    CHECK(!is_name(std::string(max_name_size + 1, 'a')));
}

TEST_CASE("normalizing resolves dots, and never leaves the project") {
    CHECK(normalize_name("./a//b/../c/") == "a/c");
    CHECK(normalize_name("a/..").empty());
    for (const char* path : {"..", "a/../../a", "/a"})
        CHECK_THROWS_WITH_AS(normalize_name(path), doctest::Contains("leaves the project"), Error);
    CHECK_THROWS_WITH_AS(normalize_name(std::string("a\0", 2)), "'a\\x00' holds a NUL byte", Error);
}

TEST_CASE("names come apart and go together") {
    CHECK(folder_of("a/b/c") == "a/b");
    CHECK(folder_of("c").empty());
    CHECK(leaf_of("a/b/c") == "c");
    CHECK(extension_of("a/b.c.png") == ".png");
    CHECK(extension_of("a.d/b").empty());
    CHECK(join_path("", "a") == "a");
    CHECK(join_path("a/", "b") == "a/b");
    CHECK(is_within("art/a", "art"));
    CHECK(is_within("art", "art"));
    CHECK(!is_within("artist", "art"));
    CHECK(split("a,,b,", ',') == std::vector<std::string_view>{"a", "", "b", ""});
}

TEST_CASE("text is folded, made printable and corrected") {
    CHECK(fold_case("\u00c9t\u00e9/\u0416.PNG\xff") == "\u00e9t\u00e9/\u0436.png\xff");
    CHECK(printable("caf\u00e9\t\n") == "caf\u00e9\t\n");
    CHECK(printable("\x1b[2J\r\xc2\x9b\xff\xe2\x82") == "\\x1b[2J\\x0d\\xc2\\x9b\\xff\\xe2\\x82");
    CHECK(suggest("Ouptut", {"input", "output", "pool"}) == "; did you mean 'output'?");
    CHECK(suggest("x", {}).empty());
}

TEST_CASE("digests are SHA-256, and fields do not run together") {
    CHECK(digest_of("abc").hex() == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    CHECK(Hasher().field("ab").field("c").finish() != Hasher().field("a").field("bc").finish());
}

TEST_CASE("quick_hash keeps the values that states on disk were written with") {
    std::string lanes;
    for (int i = 0; i < 333; ++i) lanes.push_back(static_cast<char>(i));
    CHECK(quick_hash("") == 0xbbe43a7ce337cb33);
    CHECK(quick_hash("kiln") == 0x02f24c690c564a00);
    CHECK(quick_hash("pc/art/rock.ktx2", 6) == 0x4995f2719800f4d1);
    CHECK(quick_hash(lanes) == 0xb27ff9ac4a4e344e);
}

TEST_CASE("earlier placeholders take their longest values first") {
    CHECK(ways("{a}.{b}.pak", "x/y.z.en.pak") == Texts{"x/y.z|en", "x/y|z.en"});
    CHECK(ways("{a}{b}", "xyz") == Texts{"xy|z", "x|yz"});
    CHECK(ways("{a}.png", ".png") == Texts{});
    CHECK(ways("{a}.png", "x.PNG") == Texts{});
    CHECK(ways("ab{a}ba", "aba") == Texts{});
}

TEST_CASE("a placeholder has one value, from its list if it has one") {
    CHECK(ways("{a}/{a}.txt", "x/y/x/y.txt") == Texts{"x/y|"});
    CHECK(ways("{a}/{a}.txt", "x/y.txt") == Texts{});
    CHECK(ways("{a}.{b}", "x.pt.br", Texts{"en", "pt.br"}) == Texts{"x|pt.br"});
    CHECK(ways("{a}.{b}", "x.de", Texts{"en", "pt.br"}) == Texts{});
}

TEST_CASE("braces and stars in values are only text") {
    CHECK(pattern("{{{a}}}-{b}").expand({"{b}", "$1"}) == "{{b}}-$1");
    for (const char* text : {"{a", "a}"})
        CHECK_THROWS_WITH_AS(pattern(text), doctest::Contains("unmatched"), Error);

    const Glob glob(pattern("{a}/*.png").expand_as_glob({"x*", ""}));
    CHECK(glob.matches("x*/rock.png"));
    CHECK(!glob.matches("xy/rock.png"));
}

TEST_CASE("only stars are special in a glob") {
    CHECK(Glob("[a]?{b}*").matches("[a]?{b}.png"));
    CHECK(!Glob("[a]?*").matches("ab"));
    CHECK(Glob("*").matches(".hidden"));
    CHECK(Glob("**.png").matches("a/b/c.png"));
    CHECK(!Glob("art/**").matches("art"));
    CHECK(Glob::normalize("./art/") == "art/**");
}

TEST_CASE("a glob enters only folders that could hold a match") {
    const Glob glob("art/*/x.png");
    CHECK(glob.can_enter("art/rocks/"));
    CHECK(!glob.can_enter("audio/"));
    CHECK(!glob.can_enter("art/rocks/x.png/"));
    CHECK(glob.max_depth() == 2);
}

TEST_CASE("many stars do not make matching exponential") {
    std::string glob, name;
    for (int i = 0; i < 30; ++i) {
        glob += "**/*a*a*/";
        name += "aaaa/aaaa/";
    }
    CHECK(!Glob(glob + "b/*").matches(name + "c/d"));
}

TEST_CASE("globs match as their definition says, and their bounds admit every match") {
    Random random(1);
    const Texts glob_parts = {"**", "**", "*", "a", "b", "a*", "*b", "*a*", "a*b", "*ab*a"};
    const Texts name_parts = {"a", "b", "ab", "ba", "aab", "aba"};
    int matches = 0;
    for (int i = 0; i < 20'000; ++i) {
        const std::string text = random_path(random, glob_parts);
        const std::string name = random_path(random, name_parts);
        INFO(text, " on ", name);
        const Glob glob(text);
        REQUIRE(glob.matches(name) == naive_match(text, name));
        if (!glob.matches(name)) continue;
        ++matches;
        REQUIRE(static_cast<std::size_t>(std::ranges::count(name, '/')) <= glob.max_depth());
        for (std::string_view above = folder_of(name); !above.empty(); above = folder_of(above))
            REQUIRE(glob.can_enter(above));
    }
    CHECK(matches > 1000);
}

}  // namespace kiln::tests
