// The worker's pages for machines: /metrics for Prometheus, and /healthz for cluster managers.
#pragma once

#include "common/transport/http_server.hpp"
#include "worker/daemon/daemon.hpp"

namespace kiln::worker {

HttpServer::Page monitoring_page(std::string_view path, Daemon& daemon, Site& site);

}  // namespace kiln::worker
