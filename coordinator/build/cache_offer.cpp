#include "coordinator/build/cache_offer.hpp"

#include "common/name.hpp"
#include "coordinator/build/history.hpp"
#include "coordinator/cache/contents.hpp"
#include "coordinator/cache/manifest.hpp"

#include <algorithm>

namespace kiln::build {
namespace {

using cache::Tier;

// Small, since a million may be waiting. All that it reads of the graph is final for the pass.
class Offer {
public:
    Offer(Pass& pass, NodeId node, std::vector<Tier*> tiers, bool is_fresh)
        : pass_(pass), node_(node), tiers_(std::move(tiers)), is_fresh_(is_fresh) {}

    void make() {
        const trace::Span span("store in the cache", nodes().text(node_));
        const stored::Action& record = *nodes().action(node_);
        const Digest static_key = flatbuffers::UnPack(*record.static_key());
        cache::stored::EntryT entry;
        entry.key = flatbuffers::UnPack(*record.key());
        keep_tiers([&](Tier& tier) {
            return tier.can_write() && (is_fresh_ || !cache::holds_entry(tier, static_key, entry.key));
        });
        if (tiers_.empty() || !add_observations(entry) || !add_files(entry)) return;
        for (const graph::Edge link : links_in(nodes().view(node_).edges()))
            entry.runtime_dependencies.emplace_back(nodes().text(link.node()));
        entry.log = log_of(record);
        entry.microseconds = record.microseconds();
        keep_tiers([&](Tier& tier) { return cache::add_entry(tier, static_key, entry); });

        cache::stored::LatestT latest;
        latest.static_key = static_key;
        latest.marks.assign(record.marks()->begin(), record.marks()->end() - record.observation_count());
        latest.microseconds = record.microseconds();
        // The tier that a result was restored from has this hint already.
        keep_tiers([&](Tier& tier) { return is_fresh_ || !tier.options().is_local; });
        for (Tier* tier : tiers_)
            tier->write_table(cache::latest_name(nodes().platform(node_), nodes().text(node_)), latest);
    }

private:
    const Nodes& nodes() const { return pass_.nodes; }

    void keep_tiers(const std::function<bool(Tier&)>& goes_on) {
        std::erase_if(tiers_, [&](Tier* tier) { return !goes_on(*tier); });
    }

    cache::stored::ObservationT observation_of(graph::Edge edge) const {
        const Fingerprint fingerprint = nodes().fingerprint(edge.node());
        cache::stored::ObservationT seen;
        seen.kind = query_kind_of(nodes().kind(edge.node()));
        seen.name = nodes().text(edge.node());
        seen.starts_round = edge.role() == graph::Edge::Role::starts_round;
        seen.digest = fingerprint.digest;
        seen.traits = static_cast<std::uint8_t>(fingerprint.traits);
        return seen;
    }

    bool add_observations(cache::stored::EntryT& entry) {
        for (const graph::Edge edge : observations_of(nodes(), node_)) {
            if (nodes().kind(edge.node()) != Kind::tool_set) {
                entry.observations.push_back(observation_of(edge));
                continue;
            }
            cache::stored::ToolSetT set;
            for (const graph::Edge member : nodes().view(edge.node()).edges())
                set.members.push_back(observation_of(member));
            const wire::Bytes bytes = wire::pack(set);
            if (bytes.size() > cache::max_blob_size) return false;
            entry.tool_set = std::make_unique<cache::stored::BlobT>();
            entry.tool_set->digest = digest_of(bytes_in(bytes));
            entry.tool_set_name = nodes().text(edge.node());
            entry.tool_set_digest = nodes().fingerprint(edge.node()).digest;
            put_blob(entry.tool_set->digest, bytes_in(bytes), true);
        }
        return true;
    }

    bool add_files(cache::stored::EntryT& entry) {
        const OutputTree& tree = pass_.workspace.tree_for(nodes().has(node_, flag::intermediate));
        entry.files = nodes().output_files(node_);
        for (wire::OutputT& file : entry.files)
            file.path = tree.path_of(join_path(nodes().platform(node_), file.name));
        return cache::pack_files(entry, [&](const Digest& digest, std::string_view bytes) {
            put_blob(digest, bytes, false);
            if (tiers_.empty()) throw Error("no tier is left");
        });
    }

    void put_blob(const Digest& digest, std::string_view bytes, bool is_common) {
        const cache::ObjectName name = cache::blob_name(digest);
        std::optional<std::string> sealed;
        keep_tiers([&](Tier& tier) {
            if ((is_common && !pass_.options.cache->is_first_write(tier, digest)) ||
                (!is_fresh_ && tier.has(name)))
                return true;
            if (!sealed) sealed = cache::seal(name, bytes);
            return tier.write_sealed(name, *sealed);
        });
    }

    Pass& pass_;
    NodeId node_;
    std::vector<Tier*> tiers_;
    bool is_fresh_;
};

}  // namespace

void offer_to_cache(Pass& pass, const PlannedAction& action, Freshness freshness, const Tier* source) {
    cache::Cache* cache = pass.options.cache;
    if (cache == nullptr || cache->tiers().empty() || action.has_stand_ins()) return;
    const NodeId node = action.node();
    const stored::Action& record = *pass.nodes.action(node);
    const std::uint64_t bytes = pass.nodes.output_bytes(node);
    if (freshness == Freshness::just_run) cache->count_run(action.rule(), record.microseconds(), bytes);

    std::vector<Tier*> tiers;
    for (const std::unique_ptr<Tier>& tier : cache->tiers()) {
        if (tier.get() == source || (freshness == Freshness::kept && tier->options().is_local) ||
            !tier->can_write())
            continue;
        if (cache->is_worth_storing(*tier, action.rule(), record.microseconds(), bytes))
            tiers.push_back(tier.get());
    }
    if (tiers.empty()) return;
    cache->in_background([offer = Offer(pass, node, std::move(tiers), freshness == Freshness::just_run)]() {
        try {
            Offer(offer).make();
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): an output has gone, or a tier has warned
        }
    });
}

}  // namespace kiln::build
