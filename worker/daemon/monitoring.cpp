#include "worker/daemon/monitoring.hpp"

#include "common/text.hpp"

#include <boost/json/serialize.hpp>

namespace kiln::worker {
namespace {

// Nothing here names a user or a project, since these pages need no key.
HttpServer::Page metrics(const Daemon::State& state, const Site::Counters& counters) {
    std::string text;
    const auto describe = [&](std::string_view name, std::string_view help) {
        text += fmt::format("# HELP kiln_worker_{0} {1}\n# TYPE kiln_worker_{0} {2}\n", name, help,
                            name.ends_with("_total") ? "counter" : "gauge");
    };
    const auto sample = [&](std::string_view name, auto value) {
        text += fmt::format("kiln_worker_{} {}\n", name, value);
    };
    const auto add = [&](std::string_view name, auto value, std::string_view help) {
        describe(name, help);
        sample(name, value);
    };
    const wire::WorkerStatusT& status = state.status;
    describe("info", "The worker's version.");
    sample("info{version=\"" KILN_VERSION "\"}", 1);
    add("slots", status.slots, "Slots on offer.");
    add("slots_busy", status.busy_slots, "Slots that are running actions.");
    add("demand_slots", status.demand,
        "Slots that builds want: busy, waiting here, and this worker's part of their backlogs.");
    add("demand_ratio", status.demand / status.slots, "Demand over slots. Above 1, more workers would help.");
    add("builds", status.builds.size(), "Connected builds.");
    add("accepting", state.health.condition == wire::Condition::open ? 1 : 0,
        "Whether it takes new actions.");
    add("tools_available", status.no_tools.empty() ? 1 : 0, "Whether tools can run, as well as plugins.");
    add("store_bytes", status.store_bytes, "The store's size.");
    add("store_limit_bytes", status.store_limit, "The store's size limit.");
    add("memory_available_bytes", status.available_memory, "Available memory, within its control group.");
    describe("actions_total",
             "Actions that finished, well or badly; whose host died; or that went back to their build.");
    sample("actions_total{result=\"finished\"}", counters.finished.load());
    sample("actions_total{result=\"died\"}", counters.died.load());
    sample("actions_total{result=\"returned\"}", counters.returned.load());
    add("busy_seconds_total", state.busy_seconds, "Busy time, summed over slots.");
    add("received_bytes_total", counters.received_bytes.load(), "Bytes of messages from builds.");
    add("sent_bytes_total", counters.sent_bytes.load(), "Bytes of messages to builds.");
    add("refused_connections_total", counters.refused.load(),
        "Connections with a client key that is not admitted.");
    return {200, "text/plain; version=0.0.4; charset=utf-8", std::move(text)};
}

HttpServer::Page health(const Daemon::State& state) {
    const wire::Condition condition = state.health.condition;
    boost::json::object body = {
        {"status", condition == wire::Condition::open ? "ok" : EnumNameCondition(condition)},
        {"tools", state.status.no_tools.empty()}};
    if (!state.health.why.empty()) body["reason"] = printable(state.health.why);
    if (!state.status.no_tools.empty()) body["tools_reason"] = printable(state.status.no_tools);
    return {condition <= wire::Condition::held ? 200U : 503U, "application/json", serialize(body) + '\n'};
}

}  // namespace

HttpServer::Page monitoring_page(std::string_view path, Daemon& daemon, Site& site) {
    if (path == "/metrics") return metrics(daemon.state(), site.counters());
    if (path == "/healthz") return health(daemon.state());
    return {404, "text/plain", "this serves /metrics and /healthz\n"};
}

}  // namespace kiln::worker
