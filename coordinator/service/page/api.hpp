// The API's operations, which docs/page.md describes. Each runs on a thread that may wait, and answers its
// call, at once or later, unless it throws.
#pragma once

#include "coordinator/service/page/build_log.hpp"
#include "coordinator/service/page/catalogue.hpp"

namespace kiln::service::page {

struct Api {
    // Runs `work` on one of the threads. What it throws answers the call.
    void later(SharedCall call, std::function<void()> work) {
        threads.post([call = std::move(call), work = std::move(work)] {
            if (!call->request().ended.stop_requested()) call->attempt(work);
        });
    }

    Service& service;
    const std::string editor_url;
    const std::shared_ptr<BuildLog> builds;
    Catalogue catalogue{service};
    ThreadPool threads{64};  // Many, so that searches which wait for a list do not hold up progress
};

// project_api.cpp
void get_project(Api& api, const SharedCall& call);
void get_assets(Api& api, const SharedCall& call);
void get_farm(Api& api, const SharedCall& call);

// build_api.cpp
void get_status(Api& api, const SharedCall& call);
void get_builds(Api& api, const SharedCall& call);
void get_build(Api& api, const SharedCall& call);
void get_timeline(Api& api, const SharedCall& call);
void post_build(Api& api, const SharedCall& call);
void post_cancel(Api& api, const SharedCall& call);

// asset_api.cpp: what the state and the rules say. Nothing is cooked.
void get_asset(Api& api, const SharedCall& call);
void get_dependencies(Api& api, const SharedCall& call);
void get_why(Api& api, const SharedCall& call);
void get_input(Api& api, const SharedCall& call);

// cooked_api.cpp: these cook the asset first, if it is out of date.
void get_cooked(Api& api, const SharedCall& call);
void get_preview(Api& api, const SharedCall& call);
void get_pack(Api& api, const SharedCall& call);

// Bytes that no browser will run or show.
HttpServer::Page download_of(std::shared_ptr<const File> file);

}  // namespace kiln::service::page
