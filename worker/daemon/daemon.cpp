#include "worker/daemon/daemon.hpp"

#include "worker/daemon/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace kiln::worker {

using wire::Level;

Daemon::Daemon(Site& site, const Address& address, std::string key_file)
    : site_(site),
      key_file_(std::move(key_file)),
      key_(WorkerKey::load(key_file_)),
      no_tools_(Jail(site.scratch_path()).why_tools_cannot_run()),
      socket_(
          Socket::listen(address, key_.secret,
                         {.admits = [this](const auto& key, const auto& host) { return admits(key, host); },
                          .entered =
                              [this](const auto& peer, const auto& key, const auto& host) {
                                  const std::scoped_lock lock(mutex_);
                                  connections_[peer] = {key, host};
                              }},
                         {.message = [this](const auto& peer, const auto& bytes) { receive(peer, bytes); },
                          .lost =
                              [this](const auto& peer, const auto& reason) {
                                  const std::scoped_lock lock(mutex_);
                                  drop(peer, reason);
                              }})) {
    if (const std::optional<std::string> exposure = exposure_of(key_file_))
        log(Level::warning, "key_exposed", {{"cause", *exposure}});
    if (!no_tools_.empty()) log(Level::warning, "tools_cannot_run", {{"cause", no_tools_}});
    start_ticking();
    socket_->start();
}

Daemon::~Daemon() {
    ticker_.reset();
    {
        const std::scoped_lock lock(mutex_);
        is_stopping_ = true;
        while (!connections_.empty()) drop(Socket::Peer(connections_.begin()->first), "it has stopped");
    }
    reapers_.finish();
}

Daemon::State Daemon::state() {
    const std::scoped_lock lock(mutex_);
    return current_state();
}

void Daemon::drain() {
    ticker_.reset();
    site_.start_draining();
    start_ticking();
}

bool Daemon::has_clients() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(connections_,
                               [](const auto& entry) { return entry.second.client != nullptr; });
}

bool Daemon::admits(const std::string& key, const std::string& host) {
    const std::scoped_lock lock(mutex_);
    if (key_.clients.contains(key)) return true;
    ++site_.counters().refused;
    // Anyone who knows the public key can cause these.
    if (const auto now = std::chrono::steady_clock::now(); now >= next_refusal_logged_) {
        next_refusal_logged_ = now + std::chrono::seconds(1);
        log(Level::warning, "key_refused", {{"host", host}, {"public_key", key}});
    }
    return false;
}

void Daemon::receive(const Socket::Peer& peer, const wire::Bytes& bytes) {
    site_.counters().received_bytes += bytes.size();
    const std::scoped_lock lock(mutex_);
    const auto found = connections_.find(peer);
    if (found == connections_.end()) return;
    try {
        if (found->second.client) return found->second.client->receive(bytes);
        greet(peer, found->second, bytes);
    } catch (const std::exception& exception) {
        drop(peer, exception.what());
    }
}

// The first tick is over when this returns.
void Daemon::start_ticking() {
    tick();
    ticker_.emplace(std::chrono::milliseconds(200), [this] { tick(); });
}

void Daemon::tick() {
    const Site::Health health = site_.examine();
    const std::scoped_lock lock(mutex_);
    if (std::exchange(health_, health) != health) {
        const bool is_planned =
            health.condition == wire::Condition::open || health.condition == wire::Condition::draining;
        log(is_planned ? Level::note : Level::warning, EnumNameCondition(health.condition),
            {{"cause", health.why}});
    }
    reload_key();
    make_offers();
}

void Daemon::greet(const Socket::Peer& peer, Connection& connection, const wire::Bytes& bytes) {
    wire::EnvelopeT request = wire::unseal(bytes);
    const wire::InquiryT* inquiry = request.body.AsInquiry();
    const wire::HelloT hello =
        inquiry != nullptr ? wire::HelloT() : wire::expect<wire::HelloT>(std::move(request.body));
    if (const std::uint32_t version = inquiry != nullptr ? inquiry->version : hello.version;
        version != wire::protocol_version) {
        throw Error("it is kiln-worker " KILN_VERSION
                    ", which speaks protocol version {} and not {}; upgrade the older of the two",
                    wire::protocol_version, version);
    }
    if (is_stopping_) throw Error("it has stopped");
    const auto name = key_.clients.find(connection.key);
    if (name == key_.clients.end()) throw Error("it no longer admits this client key");
    if (inquiry != nullptr)
        return send(peer, wire::seal(wire::message(current_state().status), request.id, true));

    constexpr std::size_t longest_shown = 100;
    wire::BuildStatusT identity;
    identity.key = name->second;
    identity.user = hello.user.substr(0, longest_shown);
    identity.project = hello.project.substr(0, longest_shown);
    identity.priority = std::min(hello.priority, wire::Priority::MAX);
    log(Level::note, "build_joined",
        {{"key", identity.key},
         {"user", identity.user},
         {"project", identity.project},
         {"priority", EnumNamePriority(identity.priority)},
         {"host", connection.host}});
    connection.client = std::make_shared<Client>(
        site_, std::move(identity), [this, peer](wire::Bytes reply) { send(peer, std::move(reply)); });
    wire::WelcomeT welcome = site_.describe();
    welcome.no_tools = no_tools_;
    send(peer, wire::seal(wire::message(std::move(welcome)), request.id, true));
    make_offers();
}

void Daemon::send(const Socket::Peer& peer, wire::Bytes bytes) {
    site_.counters().sent_bytes += bytes.size();
    socket_->send(peer, std::move(bytes));
}

// ZeroMQ cannot close one connection, so the peer is told to, and is ignored from now on.
void Daemon::drop(const Socket::Peer& peer, const std::string& reason) {
    auto entry = connections_.extract(peer);
    if (!entry) return;
    send(peer, wire::seal(wire::refusal(reason)));
    std::shared_ptr<Client>& client = entry.mapped().client;
    if (!client) return;
    client->disconnect();
    const wire::BuildStatusT build = client->status();
    log(Level::note, "build_left",
        {{"key", build.key},
         {"user", build.user},
         {"project", build.project},
         {"actions", client->finished_count()},
         {"cause", reason}});
    // A client waits for its actions to end, which the socket's thread cannot afford.
    reapers_.post([client = std::move(client)]() mutable { client.reset(); });
    make_offers();
}

void Daemon::make_offers() {
    std::vector<Client*> clients;
    std::vector<Appetite> appetites;
    std::vector<unsigned> busy;
    for (const auto& [peer, connection] : connections_) {
        if (!connection.client) continue;
        clients.push_back(connection.client.get());
        appetites.push_back(connection.client->appetite());
        busy.push_back(connection.client->busy_slots());
    }
    const unsigned all_busy = std::accumulate(busy.begin(), busy.end(), 0U);
    for (std::size_t i = 0; i < clients.size(); ++i) {
        wire::OfferT offer;
        offer.condition = health_.condition;
        offer.why = health_.why;
        if (offer.condition == wire::Condition::open) {
            offer.share = share_of(i, appetites, site_.slots().machine().slots);
            offer.others = all_busy - busy[i];
            if (offer.share == 0) offer.why = "interactive builds are using all of it";
        }
        clients[i]->offer(offer);
    }
}

void Daemon::reload_key() {
    const FileStatus status = status_of(key_file_.c_str()).value_or(FileStatus());
    // An edit that is still under way is read when it has settled.
    if (status.settled_stamp() == Stamp::untrusted || std::exchange(key_stamp_, status.stamp) == status.stamp)
        return;
    try {
        const WorkerKey read = WorkerKey::load(key_file_);
        if (read.secret != key_.secret)
            log(Level::warning, "key_replaced",
                {{"cause", "the worker's own secret changes only at a restart"}});
        if (std::exchange(key_.clients, read.clients) == read.clients) return;
    } catch (const Error& error) {
        return log(Level::error, "key_unreadable", {{"cause", error.what()}});
    }
    log(Level::note, "clients_changed", {{"clients", key_.clients.size()}});
    std::vector<Socket::Peer> revoked;
    for (const auto& [peer, connection] : connections_) {
        if (!key_.clients.contains(connection.key)) revoked.push_back(peer);
    }
    for (const Socket::Peer& peer : revoked) drop(peer, "this client key has been revoked");
}

Daemon::State Daemon::current_state() {
    const SlotTable::Use use = site_.slots().use();
    State state{.health = health_, .busy_seconds = use.busy_seconds};
    wire::WorkerStatusT& status = state.status;
    status.version = KILN_VERSION;
    status.slots = site_.slots().machine().slots;
    status.busy_slots = use.busy_slots;
    status.labels = site_.describe().labels;
    status.no_tools = no_tools_;
    status.store_bytes = site_.blobs().size();
    status.store_limit = site_.blobs().limit();
    status.available_memory = site_.resources().available_memory();
    std::set<std::string> reasons;
    for (const auto& [peer, connection] : connections_) {
        if (!connection.client) continue;
        status.demand += connection.client->appetite().slots;
        const std::string& reason = status.builds.emplace_back(connection.client->status()).why_idle;
        if (!reason.empty()) reasons.insert(reason);
    }
    if (health_.condition != wire::Condition::open) {
        status.why_idle = health_.why;
    } else if (status.busy_slots < status.slots) {
        status.why_idle = status.builds.empty()   ? "no build is connected"
                          : !use.obstacle.empty() ? use.obstacle
                                                  : fmt::format("{}", fmt::join(reasons, "; "));
    }
    return state;
}

}  // namespace kiln::worker
