#include "coordinator/project/rule_reader.hpp"

#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/project/source_tree.hpp"

#include <algorithm>

namespace kiln::project {
namespace {

std::vector<std::string> overridable_keys() {
    return {"output",  "input",    "needs",  "processor",  "settings",     "command", "env",
            "network", "pass_env", "each",   "exclude",    "cache",        "remote",  "isolate",
            "pool",    "cpus",     "memory", "timeout",    "intermediate", "labels",  "closure",
            "without", "bind",     "pack",   "placeholder"};
}

class RuleReader {
public:
    RuleReader(const toml::node& table, Fields fields, const std::string& platform, const Project& project)
        : table_(table), fields_(std::move(fields)), platform_(platform), project_(project) {}

    Rule read() {
        rule_.place = place_of(table_.source());
        read_outputs();
        read_each();
        for (const toml::node* input : fields_.texts("input"))
            rule_.inputs.push_back(name_pattern(input, "input"));
        for (const toml::node* need : fields_.texts("needs")) rule_.needs.push_back(path_pattern(need));
        for (const toml::node* glob : fields_.texts("exclude")) rule_.excludes.push_back(path_pattern(glob));
        if (fields_.find("input") != nullptr && rule_.inputs.empty())
            reject(*fields_.find("input"), "'input' is empty");
        read_processor_or_command();
        read_closure();
        if (const toml::node* name = fields_.text("placeholder"))
            rule_.stand_in = name_pattern(name, "placeholder");
        read_limits();
        Hasher identity;
        identity.field(platform_).field(example_of(rule_.outputs.front())).field(example_of(rule_.processor));
        for (const toml::node* text : fields_.texts("input")) identity.field(text_of(text));
        for (const toml::node* text : fields_.texts("command")) identity.field(text_of(text));
        for (const auto& [name, setting] : rule_.settings) {
            identity.field(name)
                .field(bytes_of(setting.integer))
                .field(std::bit_cast<std::uint64_t>(setting.real));
            for (const Pattern& text : setting.texts) identity.field(example_of(text));
        }
        for (const auto& [name, value] : rule_.environment) identity.field(name).field(example_of(value));
        rule_.identity = identity.finish();
        return std::move(rule_);
    }

private:
    enum class Scope { declaring, plain, command };

    Pattern pattern(const toml::node* node, std::string_view text, Scope scope) {
        try {
            return Pattern::parse(text, [&](std::string_view name) { return meaning(name, scope); });
        } catch (const Error& error) {
            reject(*node, "{}", error.what());
        }
    }

    Pattern pattern(const toml::node* node, Scope scope = Scope::plain) {
        return pattern(node, text_of(node), scope);
    }

    Pattern::Piece meaning(std::string_view name, Scope scope) {
        if (name == "platform") return {.text = platform_};
        std::vector<std::string> known = placeholder_names();
        if (scope == Scope::command)
            known.insert(known.end(), command_placeholders.begin(), command_placeholders.end());
        const auto position = static_cast<std::size_t>(std::ranges::find(known, name) - known.begin());
        if (position < known.size()) return {.placeholder = position};
        if (std::ranges::find(command_placeholders, name) != command_placeholders.end()) {
            throw Error("the placeholder '{{{}}}' is only for 'command'", name);
        }
        const auto is_letter = [](unsigned char letter) {
            return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
        };
        if (scope == Scope::declaring && !name.empty() && std::ranges::all_of(name, is_letter)) {
            rule_.placeholders.push_back({.name = std::string(name)});
            return {.placeholder = position};
        }
        known.emplace_back("platform");
        throw Error(
            "unknown placeholder '{{{}}}' (the rule's first output declares them, and '{{{{' is a brace){}",
            name, suggest(name, known));
    }

    std::vector<std::string> placeholder_names() const {
        std::vector<std::string> names;
        std::ranges::transform(rule_.placeholders, std::back_inserter(names), &Placeholder::name);
        return names;
    }

    std::string example_of(const Pattern& pattern) const {
        return pattern.expand(Bindings(rule_.placeholders.size(), "x"));
    }

    // May hold "..", as long as it stays in the project.
    Pattern path_pattern(const toml::node* node, Scope scope = Scope::plain) {
        std::string_view text = text_of(node);
        while (text.starts_with("./")) text.remove_prefix(2);
        Pattern result = pattern(node, text, scope);
        if (text.empty()) reject(*node, "a name cannot be empty");
        try {
            // A value can be several folders deep, so ".." after one is checked with each action.
            normalize_name(result.expand(Bindings(rule_.placeholders.size(), "x/x/x/x/x/x/x/x")));
        } catch (const Error&) {
            reject(*node, "'{}' leaves the project, or cannot be a name", text_of(node));
        }
        return result;
    }

    Pattern name_pattern(const toml::node* node, std::string_view key, Scope scope = Scope::plain) {
        Pattern result = path_pattern(node, scope);
        std::string example = example_of(result);
        if (key == "output" && example.ends_with('/')) example.pop_back();
        if (!is_name(example))
            reject(*node, "{} '{}' must be a plain path to a file, without '..' or '//'", key, text_of(node));
        if (result.count('*') > 0)
            reject(*node, "{} '{}' cannot be a glob; use a placeholder such as {{path}}", key, text_of(node));
        if (is_reserved(example)) {
            reject(*node, "{} '{}' cannot be a name: 'out', '.kiln' and '.git' are not part of the project",
                   key, text_of(node));
        }
        return result;
    }

    void read_outputs() {
        std::vector<std::string> examples;
        for (const toml::node* node : fields_.texts("output")) {
            const Pattern output =
                name_pattern(node, "output", rule_.outputs.empty() ? Scope::declaring : Scope::plain);
            for (std::size_t i = 0; i < rule_.placeholders.size(); ++i) {
                if (output.uses_of(i) == 0) {
                    reject(*node, "output '{}' lacks {{{}}}, so several actions would claim it",
                           text_of(node), rule_.placeholders[i].name);
                }
            }
            const std::string example = output.expand(placeholder_names());
            for (const std::string& earlier : examples) {
                if (is_within(example, earlier) || is_within(earlier, example)) {
                    reject(*node, "output '{}' overlaps another output of its rule", text_of(node));
                }
            }
            examples.push_back(example);
            rule_.outputs.push_back(output);
        }
        if (rule_.outputs.empty()) reject(table_, "the rule has no 'output'");
    }

    void read_each() {
        const Fields each = fields_.table("each");
        for (const std::string& name : each.keys()) {
            const toml::node& node = *each.find(name);
            const auto placeholder = std::ranges::find(rule_.placeholders, name, &Placeholder::name);
            if (placeholder == rule_.placeholders.end()) {
                reject(node, "'each' names '{}', which is not a placeholder of the output{}", name,
                       suggest(name, placeholder_names()));
            }
            std::vector<std::string> values;
            if (node.is_table()) {
                const Fields by_value = each.table(name);
                values = by_value.keys();
                auto& settings = rule_.settings_by_value[static_cast<std::size_t>(
                    placeholder - rule_.placeholders.begin())];
                for (const std::string& value : values)
                    settings[value] = read_settings(by_value.table(value));
            } else if (node.is_array()) {
                for (const toml::node& item : *node.as_array()) values.push_back(each_value(item));
            } else {
                reject(node, "each.{} must be a list of values, or a table of settings a value", name);
            }
            for (const std::string& value : values) {
                if (!is_name(value)) reject(node, "'{}' cannot be part of a name", value);
            }
            std::ranges::sort(values);
            placeholder->values = std::move(values);
        }
    }

    std::string each_value(const toml::node& item) {
        if (item.is_integer()) return std::to_string(item.as_integer()->get());
        if (!item.is_string()) reject(item, "a value in 'each' must be text or a whole number");
        const Pattern value = pattern(&item);
        if (value.prefix() != example_of(value))
            reject(item, "a value in 'each' can use no placeholder but {{platform}}");
        return std::string(value.prefix());
    }

    Settings read_settings(const Fields& fields) {
        Settings settings;
        for (const std::string& name : fields.keys()) {
            const toml::node& node = *fields.find(name);
            Setting& setting = settings[name];
            setting.place = place_of(node.source());
            if (node.is_boolean() || node.is_integer()) {
                setting.type = node.is_boolean() ? wire::SettingType::boolean : wire::SettingType::integer;
                setting.integer = node.value_or(std::int64_t{0});
            } else if (node.is_floating_point()) {
                setting.type = wire::SettingType::real;
                setting.real = node.value_or(0.0);
            } else if (node.is_string() || node.is_array()) {
                setting.type = node.is_array() ? wire::SettingType::text_list : wire::SettingType::text;
                for (const toml::node* text : fields.texts(name)) setting.texts.push_back(pattern(text));
            } else {
                reject(node, "setting '{}' must be true, false, a number, text or a list of texts", name);
            }
        }
        return settings;
    }

    void read_processor_or_command() {
        const toml::node* processor = fields_.text("processor");
        const toml::node* command = fields_.find("command");
        if ((processor == nullptr) == (command == nullptr)) {
            reject(table_, "the rule needs either a 'processor' or a 'command'");
        }
        const auto misplaced =
            processor != nullptr ? std::vector{"env", "network", "pass_env"} : std::vector{"settings"};
        for (const char* key : misplaced) {
            if (const toml::node* node = fields_.find(key)) {
                reject(*node, "'{}' does not go with '{}'", key,
                       processor != nullptr ? "processor" : "command");
            }
        }
        if (processor != nullptr) {
            read_processor(processor);
        } else {
            read_command(*command);
        }
    }

    void read_processor(const toml::node* processor) {
        rule_.processor = pattern(processor);
        rule_.processor_place = place_of(processor->source());
        rule_.settings = read_settings(fields_.table("settings"));
        // Processors are looked up before any action runs, so their names must be few and known.
        bool varies = false;
        for (std::size_t i = 0; i < rule_.placeholders.size(); ++i) {
            if (rule_.processor.uses_of(i) == 0) continue;
            if (!rule_.placeholders[i].values || std::exchange(varies, true)) {
                reject(*processor, "'processor' can use {{platform}} and one placeholder from 'each'");
            }
        }
    }

    void read_command(const toml::node& command) {
        if (!command.is_array() || command.as_array()->empty()) {
            reject(command, "'command' must be a list: the program, then its arguments");
        }
        for (const toml::node* argument : fields_.texts("command")) {
            const Pattern& text = rule_.command.emplace_back(tool_text(argument, Scope::command));
            if (rule_.inputs.empty() && text.uses_of(rule_.placeholders.size()) > 0)
                reject(*argument, "the command uses {{input}}, but the rule has no 'input'");
            const bool uses_closure = text.uses_of(rule_.placeholders.size() + 3) > 0;
            if (uses_closure && fields_.find("closure") == nullptr)
                reject(*argument, "the command uses {{closure}}, but the rule has no 'closure'");
            if (uses_closure && text.uses_of(rule_.placeholders.size() + 2) > 0)
                reject(*argument, "one argument cannot use both {{needs}} and {{closure}}");
        }
        if (rule_.command.front().pieces().empty()) reject(command, "the command's program cannot be empty");
        const Fields environment = fields_.table("env");
        for (const std::string& name : environment.keys()) {
            const toml::node* value = environment.text(name);
            rule_.environment.emplace(variable_name(*value, name), tool_text(value, Scope::plain));
        }
        for (const toml::node* name : fields_.texts("pass_env"))
            rule_.passed_variables.push_back(variable_name(*name, text_of(name)));
        rule_.network = fields_.flag("network").value_or(false);
    }

    void read_closure() {
        const bool is_built_in_pack = rule_.command.empty() && example_of(rule_.processor) == "pack";
        const bool is_pack = fields_.flag("pack").value_or(is_built_in_pack);
        if (!is_pack && fields_.find("closure") == nullptr) {
            for (const char* key : {"without", "bind"}) {
                if (const toml::node* node = fields_.find(key))
                    reject(*node, "'{}' is only for a pack, or a rule with 'closure'", key);
            }
            return;
        }
        ClosureRule& closure = rule_.closure.emplace();
        closure.is_pack = is_pack;
        for (const toml::node* root : fields_.texts("closure")) closure.roots.push_back(path_pattern(root));
        for (const toml::node* base : fields_.texts("without"))
            closure.bases.push_back(name_pattern(base, "without"));
        const Fields bound = fields_.table("bind");
        for (const std::string& name : bound.keys()) {
            std::vector<Pattern>& values = closure.bound[name];
            for (const toml::node* value : bound.texts(name)) values.push_back(pattern(value));
        }
    }

    Pattern tool_text(const toml::node* node, Scope scope) {
        if (text_of(node).find('\0') != std::string::npos)
            reject(*node, "a tool cannot be given a NUL character");
        return pattern(node, scope);
    }

    static std::string variable_name(const toml::node& node, const std::string& name) {
        if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos)
            reject(node, "'{}' cannot be the name of a variable", name);
        return name;
    }

    void read_limits() {
        Limits& limits = rule_.limits;
        limits.remote = fields_.flag("remote").value_or(true);
        limits.isolate = fields_.flag("isolate").value_or(false);
        limits.cpus = fields_.count("cpus").value_or(1);
        limits.memory_mib = fields_.count("memory").value_or(0);
        limits.timeout_seconds = fields_.positive_number("timeout").value_or(0);
        for (const toml::node* label : fields_.texts("labels"))
            limits.labels.push_back(pattern(label).expand(placeholder_names()));
        rule_.intermediate = fields_.flag("intermediate").value_or(false);
        if (const toml::node* pool = fields_.text("pool")) {
            limits.pool = pattern(pool).expand(placeholder_names());
            std::vector<std::string> pools;
            pools.reserve(project_.pools.size());
            for (const auto& [name, size] : project_.pools) pools.push_back(name);
            if (!project_.pools.contains(limits.pool)) {
                reject(*pool, "[pools] has no pool '{}'{}", text_of(pool), suggest(limits.pool, pools));
            }
        }
        const std::vector<std::string> policies = {"auto", "always", "never"};
        const toml::node* cache = fields_.text("cache");
        const auto policy = cache == nullptr ? policies.begin() : std::ranges::find(policies, text_of(cache));
        rule_.cache = static_cast<CachePolicy>(policy - policies.begin());
        if (policy == policies.end()) {
            reject(*cache, "'cache' must be \"auto\", \"always\" or \"never\"{}",
                   suggest(text_of(cache), policies));
        }
    }

    const toml::node& table_;
    Fields fields_;
    const std::string& platform_;
    const Project& project_;
    Rule rule_;
};

}  // namespace

void read_rule(const toml::node& table, Project& project) {
    const Fields fields(table, "a [[rule]]");
    std::vector<std::string> keys = overridable_keys();
    keys.insert(keys.end(), {"platform", "platforms"});
    fields.allow_only(keys, "a rule");

    std::vector<std::string> platforms;
    std::ranges::transform(project.platforms, std::back_inserter(platforms), &Platform::name);
    const auto check_platform = [&](const toml::node& node, const std::string& name) {
        if (std::ranges::find(platforms, name) != platforms.end()) return;
        reject(node, "unknown platform '{}'{}", name, suggest(name, platforms));
    };
    const std::vector<const toml::node*> only = fields.texts("platforms");
    for (const toml::node* name : only) check_platform(*name, text_of(name));
    if (const toml::node* misspelt = fields.find("platform"); misspelt != nullptr && !misspelt->is_table()) {
        reject(*misspelt,
               "'platform' holds overrides, as in platform.pc.settings; did you mean 'platforms'?");
    }
    const Fields overrides = fields.table("platform");
    for (const std::string& name : overrides.keys()) {
        check_platform(*overrides.find(name), name);
        overrides.table(name).allow_only(overridable_keys(), "platform." + name);
    }

    for (Platform& platform : project.platforms) {
        if (fields.find("platforms") != nullptr &&
            std::ranges::find(only, platform.name, text_of) == only.end())
            continue;
        Fields merged = fields;
        if (const toml::node* own = overrides.find(platform.name)) merged.override_with(*own, "an override");
        const Rule& rule =
            platform.rules.emplace_back(RuleReader(table, std::move(merged), platform.name, project).read());
        for (const Pattern& output : rule.outputs) {
            if (output.suffix().ends_with('/')) platform.has_folder_outputs = true;
        }
        if (!rule.closure) continue;
        for (const Placeholder& placeholder : rule.placeholders) platform.bindable.insert(placeholder.name);
        for (const auto& [name, values] : rule.closure->bound) platform.bindable.insert(name);
    }
}

}  // namespace kiln::project
