#include "coordinator/build/cache_lookup.hpp"

#include "coordinator/build/system_nodes.hpp"
#include "coordinator/cache/contents.hpp"
#include "coordinator/cache/manifest.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

using cache::stored::EntryT;
using cache::stored::ObservationT;
using End = CacheLookup::End;

// How near a miss was, where it is not the number of observations that held.
constexpr std::size_t nothing_near = 1;
constexpr std::size_t same_name = 2;
constexpr std::size_t same_static_key = 3;
constexpr std::size_t same_key = std::numeric_limits<std::size_t>::max();

}  // namespace

// Compares one entry with the graph. Its calls throw an Error if the entry is malformed.
class CacheLookup::Matcher {
public:
    Matcher(CacheLookup& lookup, Pass& pass, graph::Evaluation& evaluation, const PlannedAction& action,
            cache::Tier& tier, const EntryT& entry)
        : lookup_(lookup),
          pass_(pass),
          evaluation_(evaluation),
          action_(action),
          tier_(tier),
          entry_(entry) {}

    End match() {
        // An attempt that has to wait forgets its dependencies, but not how far it had come.
        if (lookup_.matched_ == 0 && action_.job.tool) {
            if (const End end = match_tool_set(); end != End::hit) return end;
        }
        const std::span<const ObservationT> all = entry_.observations;
        if (lookup_.matched_ == 0) {
            if (const End end = match_together(all, true); end != End::hit) return end;
        }
        for (std::size_t& start = lookup_.matched_; start < all.size();) {
            const auto round_end = std::ranges::find_if(all.subspan(start + 1), &ObservationT::starts_round);
            const std::span round(all.subspan(start).begin(), round_end);
            if (const End end = match_together(round, false); end != End::hit) return end;
            start += round.size();
        }
        return take_as_dependencies() && key_now() == entry_.key ? End::hit : End::miss;
    }

    // What the action's key would be if it asked the entry's questions. Nothing if that needs a build.
    std::optional<Digest> key_now() {
        ActionKey key = action_.static_key();
        const auto add = [&](std::optional<NodeId> node) {
            if (node && is_quick(pass_.nodes.kind(*node))) pass_.evaluator.try_now(*node, action_.node());
            if (!node || pass_.evaluator.phase(*node) != graph::Phase::succeeded) return false;
            key.add_node(*node);
            return true;
        };
        if (action_.job.tool && !add(tool_set())) return std::nullopt;
        for (const ObservationT& seen : entry_.observations) {
            if (!add(node_for(seen))) return std::nullopt;
        }
        return key.digest();
    }

private:
    NodeId node_for(const ObservationT& seen) const {
        const std::optional<NodeId> node = action_.node_for(seen.kind, seen.name);
        if (!node) throw Error("it depends on its own output");
        return *node;
    }

    bool holds(const ObservationT& seen, NodeId node) const {
        return pass_.evaluator.phase(node) == graph::Phase::succeeded &&
               pass_.nodes.fingerprint(node) == Fingerprint{seen.digest, seen.traits};
    }

    End miss(NodeId differing, std::size_t held) {
        const std::string label = pass_.nodes.label(differing);
        const Kind kind = pass_.nodes.kind(differing);
        // In a dry run, whatever would be built fails.
        if (pass_.evaluator.phase(differing) == graph::Phase::failed && pass_.options.executor == nullptr) {
            lookup_.undecided_by_ = label;
        } else {
            lookup_.note_miss(kind == Kind::sandbox
                                  ? "the nearest entry was made without a sandbox"
                                  : fmt::format("the nearest entry had another '{}'", label),
                              same_static_key + held);
        }
        return End::miss;
    }

    End match_together(std::span<const ObservationT> observations, bool only_quick) {
        std::vector<std::pair<const ObservationT*, NodeId>> asked;
        for (const ObservationT& seen : observations) {
            const NodeId node = node_for(seen);
            if (only_quick && !is_quick(pass_.nodes.kind(node))) continue;
            asked.emplace_back(&seen, node);
            evaluation_.need(node);
        }
        if (!evaluation_.ready()) return End::waiting;
        evaluation_.rewind(first_observation_);
        const auto differs = [&](const auto& pair) { return !holds(*pair.first, pair.second); };
        const auto differing = std::ranges::find_if(asked, differs);
        if (differing == asked.end()) return End::hit;
        const auto wrong = static_cast<std::size_t>(std::ranges::count_if(asked, differs));
        return miss(differing->second,
                    asked.size() - wrong + (only_quick ? 0 : entry_.observations.size() + lookup_.matched_));
    }

    std::vector<ObservationT> tool_set_members() const {
        const auto set =
            entry_.tool_set
                ? tier_.read_table<cache::stored::ToolSetT>(cache::blob_name(entry_.tool_set->digest))
                : std::nullopt;
        return set ? set->members : std::vector<ObservationT>();
    }

    // Most actions of a rule have the same one, whose members are fetched once.
    std::optional<NodeId> tool_set() const {
        const std::optional<NodeId> known = pass_.nodes.find(Kind::tool_set, entry_.tool_set_name);
        if (known && pass_.tool_set_members.contains(*known)) return known;
        std::vector<wire::QueryT> accesses;
        for (const ObservationT& member : tool_set_members())
            accesses.push_back(wire::query(member.kind, member.name));
        const NodeId set = tool_set_of(pass_, accesses);
        return pass_.nodes.text(set) == entry_.tool_set_name ? std::optional(set) : std::nullopt;
    }

    End match_tool_set() {
        const std::optional<NodeId> set = tool_set();
        if (!set) {
            lookup_.note_miss("the nearest entry has lost some of its files", same_static_key);
            return End::miss;
        }
        evaluation_.need(*set);
        if (!evaluation_.ready()) return End::waiting;
        evaluation_.rewind(first_observation_);
        if (pass_.evaluator.phase(*set) == graph::Phase::failed) return End::miss;
        if (pass_.nodes.fingerprint(*set).digest == entry_.tool_set_digest) return End::hit;
        for (const ObservationT& member : tool_set_members()) {
            if (const NodeId node = node_for(member); !holds(member, node)) return miss(node, 0);
        }
        return End::miss;
    }

    bool take_as_dependencies() {
        if (const std::optional<NodeId> set = action_.job.tool ? tool_set() : std::nullopt)
            evaluation_.need(*set);
        for (const ObservationT& seen : entry_.observations) {
            if (seen.starts_round && !evaluation_.ready()) return false;
            evaluation_.need(node_for(seen));
        }
        return evaluation_.ready();
    }

    CacheLookup& lookup_;
    Pass& pass_;
    graph::Evaluation& evaluation_;
    const PlannedAction& action_;
    cache::Tier& tier_;
    const EntryT& entry_;
    const std::size_t first_observation_ = evaluation_.dependencies().size();
};

cache::Tier* CacheLookup::next_tier(Pass& pass, const PlannedAction& action) {
    cache::Cache& cache = *pass.options.cache;
    for (; tier_ < cache.tiers().size(); ++tier_) {
        cache::Tier& tier = *cache.tiers()[tier_];
        if (manifest_ || cache.is_worth_asking(tier, action.rule(), action.last_microseconds(), false))
            return &tier;
    }
    return nullptr;
}

End CacheLookup::ask(Pass& pass, graph::Evaluation& evaluation, const PlannedAction& action,
                     cache::Tier& tier) {
    const cache::ObjectName name = cache::manifest_name(action.static_key().digest());
    if (!manifest_) {
        if (!pass.options.cache->is_worth_asking(tier, action.rule(), action.last_microseconds(), true)) {
            leave_tier();
            return End::miss;
        }
        was_asked_ = true;
        manifest_ = tier.read_table<cache::stored::ManifestT>(name).value_or(cache::stored::ManifestT());
    }
    const std::size_t first_observation = evaluation.dependencies().size();
    std::vector<EntryT>& entries = manifest_->entries;
    try {
        for (; entry_ < entries.size(); ++entry_, matched_ = 0) {
            microseconds_ = std::max(microseconds_, entries[entry_].microseconds);
            if (const End end = Matcher(*this, pass, evaluation, action, tier, entries[entry_]).match();
                end != End::miss)
                return end;
            evaluation.rewind(first_observation);
            if (manifest_->older == 0 || entry_ + 1 < entries.size() || std::exchange(has_tried_older_, true))
                continue;
            std::set<Digest> keys;
            for (const EntryT& entry : entries) {
                if (const auto key = Matcher(*this, pass, evaluation, action, tier, entry).key_now())
                    keys.insert(*key);
            }
            for (const Digest& key : keys) {
                if (auto older = tier.read_table<EntryT>(cache::older_entry_name(*manifest_, key)))
                    entries.push_back(std::move(*older));
            }
        }
    } catch (const Error&) {
        evaluation.rewind(first_observation);
        tier.report_damage(name);
    }

    note_miss("there is no entry for it", nothing_near);
    if (nearness_ < same_name) {
        const ActionName subject = pass.name_of(action.node());
        if (const auto latest =
                tier.read_table<cache::stored::LatestT>(cache::latest_name(subject.platform, subject.name))) {
            microseconds_ = latest->microseconds;
            const std::string difference = action.static_key(latest->marks, false).difference();
            if (!difference.empty()) note_miss("since the nearest entry, " + difference, same_name);
        }
    }
    leave_tier();
    return End::miss;
}

std::optional<Result> CacheLookup::restore(const PlannedAction& action, cache::Tier& tier) {
    if (!manifest_) return std::nullopt;
    std::optional<EntryT> whole =
        cache::whole_entry(tier, *manifest_, std::move(manifest_->entries.at(entry_)));
    leave_tier();
    note_miss(fmt::format("its entry in {} has lost some of its files", tier.options().label), same_key);
    if (!whole) return std::nullopt;
    EntryT& entry = *whole;
    Result result{std::move(entry.files), std::move(entry.runtime_dependencies)};
    if (find_problem(action.job, result)) {
        tier.report_damage(cache::manifest_name(action.static_key().digest()));
        return std::nullopt;
    }
    entry.files = std::move(result.files);
    if (!cache::unpack_files(tier, entry, action.staging)) return std::nullopt;
    result.files = std::move(entry.files);
    result.activity = Activity::cached;
    result.record->log = std::move(entry.log);
    result.record->microseconds = entry.microseconds;
    result.record->reused_from = tier.options().label;
    return result;
}

std::string CacheLookup::forecast() const {
    if (!undecided_by_.empty())
        return fmt::format("an entry holds so far, and the rest depends on how '{}' turns out",
                           undecided_by_);
    return was_asked_ ? "would miss: " + why_missed_
                      : "would not be asked: it is off or out of reach, or does not pay for this rule";
}

void CacheLookup::note_miss(std::string why, std::size_t nearness) {
    if (nearness <= nearness_) return;
    why_missed_ = std::move(why);
    nearness_ = nearness;
}

void CacheLookup::leave_tier() {
    ++tier_;
    manifest_.reset();
    entry_ = matched_ = 0;
    has_tried_older_ = false;
}

}  // namespace kiln::build
