#include "coordinator/project/resolver.hpp"

#include "coordinator/project/glob_expansion.hpp"
#include "tests/unit/support.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace kiln::tests {
namespace {

using namespace project;

// Takes TOML values, and is four lines long, so that rules start at lines 1, 5, 9 and so on.
std::string rule(std::string_view output, std::string_view rest = "") {
    return fmt::format("[[rule]]\nprocessor = 'copy'\noutput = {}\n{}\n", output, rest);
}

// Rules from a project file, over sources and folder outputs that are only in memory.
class World final : Tree {
public:
    World(const std::string& rules, const Texts& sources) : project_(load(rules)) {
        std::map<std::string, std::map<std::string_view, EntryKind>> entries;
        for (const std::string& source : sources) {
            for (std::string_view name = source; !name.empty(); name = folder_of(name)) {
                entries[std::string(folder_of(name))][leaf_of(name)] =
                    name == source ? EntryKind::file : EntryKind::folder;
            }
        }
        for (const auto& [folder, leaves] : entries) {
            std::vector<FolderEntry> listing;
            for (const auto& [leaf, kind] : leaves) listing.push_back({leaf, kind});
            folders_[folder] = Folder::encode(std::move(listing));
        }
    }

    const Platform& platform() const { return project_.platforms.front(); }
    Resolver resolver() { return {platform(), *this}; }

    // The input of the action that has this output; "-" if there is no such action.
    std::string input_of(std::string_view name) {
        return resolver().derivation(name).value_or(Derivation{.input = "-"}).input;
    }

    bool is_derived(const std::string& name) {
        const std::optional<Derivation> owner = resolver().owner(name);
        return owner ? action_has(owner->output(0), name) : resolver().derivation(name).has_value();
    }

    // Claimed by both a rule and a folder output, which is an error when it is built.
    bool is_contested(const std::string& name) {
        return resolver().owner(name) && resolver().derivation(name);
    }

    // Empty if the action may have its outputs.
    std::string objection_to(std::string_view name) {
        const std::optional<Derivation> action = resolver().derivation(name);
        if (!action) return "no such action";
        try {
            resolver().check_claims(*action);
            return "";
        } catch (const Error& error) {
            return error.what();
        }
    }

    Texts expand(std::string_view glob, GlobScope scope = GlobScope::derived_names) {
        return expand_glob(Glob(glob), scope, platform(), *this);
    }

    // Every folder output holds the same two files.
    std::vector<std::string> action_files(const std::string& first_output) override {
        built.insert(first_output);
        return {first_output + "f.png", first_output + "sub/g.txt"};
    }

    std::set<std::string> built;
    std::set<std::string> listed;
    std::size_t lookups = 0;

private:
    static Project load(const std::string& rules) {
        const Scratch scratch;
        scratch.write("kiln.toml", rules);
        return load_project(scratch.root());
    }

    Folder folder(std::string_view name) override {
        ++lookups;
        const auto found = folders_.find(*listed.emplace(name).first);
        return found == folders_.end() ? Folder() : Folder(found->second);
    }
    bool action_has(const std::string& first_output, std::string_view file) override {
        return std::ranges::count(action_files(first_output), file) > 0;
    }
    void prepare_folders(std::span<const std::string> /*names*/) override {}
    void prepare_actions(std::span<const std::string> /*first_outputs*/) override {}
    void independently(std::size_t count, const std::function<void(std::size_t)>& step) override {
        for (std::size_t i = 0; i < count; ++i) step(i);
    }

    Project project_;
    std::map<std::string, std::string> folders_;
};

// Every name that applying the rules to the sources could give, and more. It uses no glob and no resolver.
std::set<std::string> candidates(World& world, const Texts& sources) {
    std::set<std::string> names(sources.begin(), sources.end());
    const std::vector<Rule>& rules = world.platform().rules;
    const auto apply = [&](const Rule& applied, Bindings bindings) {
        for (const char* language : {"en", "fr"}) {
            if (applied.placeholders.back().values) bindings.back() = language;
            const std::string output = applied.outputs.front().expand(bindings);
            const Texts files = output.ends_with('/') ? world.action_files(output) : Texts{output};
            names.insert(files.begin(), files.end());
        }
        return true;  // An input is split one way only: earlier placeholders take the longest.
    };
    for (std::size_t length = 0; length < rules.size(); ++length) {
        for (const std::string& name : Texts(names.begin(), names.end())) {
            for (const Rule& each : rules) {
                for (const Pattern& input : each.inputs)
                    input.match(name, each.placeholders,
                                [&](const Bindings& found) { return apply(each, found); });
            }
        }
    }
    return names;
}

}  // namespace

TEST_CASE("the first rule whose input exists wins, with the first input that exists") {
    World world(
        rule("'{p}.ktx2'", "input = ['{p}.png', '{p}.jpg']") + rule("'{p}.ktx2'", "input = '{p}.tga'"),
        {"a.png", "a.jpg", "art/b.jpg", "art/b.tga", "c.tga", "folder.png/x"});
    CHECK(world.input_of("a.ktx2") == "a.png");
    CHECK(world.input_of("art/b.ktx2") == "art/b.jpg");
    CHECK(world.input_of("c.ktx2") == "c.tga");
    CHECK(world.input_of("folder.ktx2") == "-");
    CHECK(world.resolver().explain_absence("d.ktx2").explanation ==
          "the rule at kiln.toml:1 would, but there is no 'd.png' or 'd.jpg'");
    CHECK(may_be_derived(world.platform(), "d.ktx2"));
    CHECK(!may_be_derived(world.platform(), "a.png"));
}

TEST_CASE("inputs may be derived, but a rule appears once in a chain") {
    World world(rule("'{p}.gz'", "input = '{p}'") + rule("'{p}.png'", "input = '{p}.psd'"), {"a.psd"});
    CHECK(world.input_of("a.png.gz") == "a.png");
    CHECK(world.input_of("a.png.gz.gz") == "-");
    CHECK(world.expand("**") == Texts{"a.png", "a.png.gz", "a.psd.gz"});
}

TEST_CASE("a placeholder falls back to a shorter value whose input exists") {
    World world(rule("'{a}_{b}.out'", "input = '{a}/{b}.in'"), {"x/y_z.in"});
    CHECK(world.input_of("x_y_z.out") == "x/y_z.in");
}

TEST_CASE("only an input's extension may differ in case") {
    World world(rule("'{p}.ktx2'", "input = '{p}.png'"), {"art/a.PNG", "art/Rock.png"});
    CHECK(world.input_of("art/a.ktx2") == "art/a.PNG");
    CHECK(world.input_of("art/rock.ktx2") == "-");
    CHECK(world.expand("**/*.ktx2") == Texts{"art/Rock.ktx2", "art/a.ktx2"});

    const Resolver::Absence absence = world.resolver().explain_absence("Art/rock.ktx2");
    CHECK(absence.is_miscased);
    CHECK(absence.explanation == "'Art/rock.png' differs only in case from the file 'art/Rock.png'");
}

TEST_CASE("a glob finds an input whose extension comes from `each`, in any case") {
    World world(rule("'{p}.{e}.dds'", "input = '{p}.{e}'\neach.e = ['png']"), {"a.PNG", "b.png"});
    CHECK(world.input_of("a.png.dds") == "a.PNG");
    CHECK(world.expand("*.dds") == Texts{"a.png.dds", "b.png.dds"});
}

TEST_CASE("an output may hide only the source that is its own input") {
    World world(rule("'{p}.txt'", "input = '{p}.txt'") + rule("'{p}.png'", "input = '{p}.psd'"),
                {"a.txt", "b.png", "b.psd"});
    CHECK(world.input_of("a.txt") == "a.txt");
    CHECK(world.objection_to("a.txt").empty());
    CHECK(world.objection_to("b.png").starts_with("b.png: this source is hidden by an output"));
}

TEST_CASE("two actions cannot claim one name") {
    World world(rule("'a.log'") + rule("['{p}.bin', '{p}.log']") + rule("'gen/'") + rule("'gen/x'"), {});
    CHECK(world.objection_to("b.bin").empty());
    CHECK(world.objection_to("a.bin").starts_with("two actions claim 'a.log'"));
    CHECK(world.objection_to("gen/x").starts_with("two actions claim 'gen/x'"));
}

TEST_CASE("globs cover `each` values, but not excluded names or those built only when named") {
    World world(rule("'{p}.{lang}.pak'", "input = '{p}.lvl'\neach.lang = ['fr', 'en']\nexclude = 'wip/'") +
                    rule("'{any}.noise'") + rule("'version'"),
                {"a.lvl", "wip/b.lvl"});
    CHECK(world.expand("**") == Texts{"a.en.pak", "a.fr.pak", "version"});
    CHECK(world.expand("a.*", GlobScope::all_names) == Texts{"a.en.pak", "a.fr.pak", "a.lvl"});
    CHECK(world.is_derived("x.noise"));
    CHECK(!world.is_derived("a.de.pak"));
    CHECK(!world.is_derived("wip/b.en.pak"));
}

TEST_CASE("a glob lists and builds only the folders that it could enter") {
    World world(rule("'gen/{p}/'", "input = 'zips/{p}.zip'") + rule("'{p}.ktx2'", "input = '{p}.png'"),
                {"art/a.png", "art/deep/b.png", "audio/c.png", "zips/x.zip", "zips/y.zip"});
    CHECK(world.expand("art/*.ktx2") == Texts{"art/a.ktx2"});
    CHECK(!world.listed.contains("audio"));
    CHECK(!world.listed.contains("art/deep"));
    CHECK(world.built.empty());

    CHECK(world.expand("gen/x/*.ktx2") == Texts{"gen/x/f.ktx2"});
    CHECK(world.built == std::set<std::string>{"gen/x/"});
    CHECK(world.is_derived("gen/y/sub/g.txt"));
    CHECK(!world.is_derived("gen/y/other.txt"));
}

// Building it would be a cycle if that folder's action needed the glob.
TEST_CASE("a glob does not build a folder whose files could lead to no match") {
    World world(rule("'{d}/{n}.pak'", "input = '{d}/{n}.lvl'") + rule("'gen/'"), {"ui/a.lvl"});
    CHECK(world.expand("ui/*.pak") == Texts{"ui/a.pak"});
    CHECK(world.built.empty());
}

TEST_CASE("a glob does not try every order of rules that might feed each other") {
    std::string rules;
    for (int i = 0; i < 8; ++i)
        rules += rule(fmt::format("'{{d}}/to{}/{{p}}'", i), fmt::format("input = '{{d}}/from{}/{{p}}'", i));
    World world(rules, {"a/from3/x"});
    CHECK(world.expand("**") == Texts{"a/to3/x"});
    CHECK(world.lookups < 10'000);
}

TEST_CASE("expanding a glob gives what resolving every possible name gives") {
    const Texts rules = {rule("'{p}.ktx'", "input = ['{p}.png', '{p}.jpg']"),
                         rule("'{p}.png'", "input = '{p}.psd'"),
                         rule("'{p}.txt'", "input = '{p}.txt'"),
                         rule("'{p}.gz'", "input = '{p}'\nexclude = 'b/**'"),
                         rule("'b/{p}.pak'", "input = 'a/{p}.txt'"),
                         rule("'{p}.bin'", "input = 'a/b/{p}.png'"),
                         rule("'{d}/small/{n}.png'", "input = '{d}/{n}.jpg'"),
                         rule("'{n}/{d}.swap'", "input = '{d}/{n}.txt'"),
                         rule("'{p}.{l}.pak'", "input = '{p}.txt'\neach.l = ['en', 'fr']"),
                         rule("'gen/{p}.d/'", "input = '{p}.zip'")};
    const Texts folders = {"", "a/", "b/", "a/a/", "a/b/", "b/a/"};
    const Texts leaves = {"a.png", "b.png", "a.jpg", "b.psd", "a.txt", "b.txt", "a.zip"};
    const Texts starts = {"",     "**/",      "*/",      "a/",       "b/",  "a/**/",
                          "a/b/", "*/small/", "gen/**/", "gen/a.d/", "b/*/"};
    const Texts ends = {"*", "*", "a*", "*.ktx", "*.png", "*.pak", "*.gz", "*.swap", "a.*.pak"};

    std::size_t matches = 0;
    for (unsigned seed = 0; seed < 120; ++seed) {
        Random random(seed);
        std::string chosen;
        for (const std::string& text : rules) {
            if (random.below(5) < 2) chosen.insert(random.one_in(2) ? 0 : chosen.size(), text);
        }
        Texts sources(8);
        for (std::string& source : sources) {
            source = random.pick(folders);
            source += random.pick(leaves);
        }
        World world(chosen, sources);
        const std::set<std::string> names = candidates(world, sources);

        for (int i = 0; i < 8; ++i) {
            std::string text = random.pick(starts);
            text += random.pick(ends);
            INFO(text, " over ", sources, " with\n", chosen);
            const Glob glob(text);
            Texts derived, all;
            for (const std::string& name : names) {
                if (!glob.matches(name) || world.is_contested(name)) continue;
                const bool is_derived = world.is_derived(name);
                if (is_derived) derived.push_back(name);
                if (is_derived || std::ranges::count(sources, name) > 0) all.push_back(name);
            }
            for (const GlobScope scope : {GlobScope::derived_names, GlobScope::all_names}) {
                Texts expanded = world.expand(text, scope);
                std::erase_if(expanded, [&](const std::string& name) { return world.is_contested(name); });
                REQUIRE(expanded == (scope == GlobScope::all_names ? all : derived));
            }
            matches += derived.size();
        }
    }
    CHECK(matches > 200);
}

}  // namespace kiln::tests
