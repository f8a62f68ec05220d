// Listens, lets the guard see each request, and passes it to a web file or an operation of the API.
#include "common/machine.hpp"
#include "common/name.hpp"
#include "common/text.hpp"
#include "coordinator/service/doors.hpp"
#include "coordinator/service/page/api.hpp"
#include "coordinator/service/page/guard.hpp"
#include "coordinator/service/page/web_files.hpp"

namespace kiln::service {
namespace page {
namespace {

constexpr std::uint16_t usual_port = 7420;

struct Route {
    std::string_view method;
    std::string_view path;
    void (*operation)(Api&, const SharedCall&);
};

constexpr std::array routes = {Route{"GET", "/api/project", get_project},
                               Route{"GET", "/api/assets", get_assets},
                               Route{"GET", "/api/farm", get_farm},
                               Route{"GET", "/api/status", get_status},
                               Route{"GET", "/api/builds", get_builds},
                               Route{"GET", "/api/build", get_build},
                               Route{"GET", "/api/timeline", get_timeline},
                               Route{"POST", "/api/build", post_build},
                               Route{"POST", "/api/cancel", post_cancel},
                               Route{"GET", "/api/asset", get_asset},
                               Route{"GET", "/api/dependencies", get_dependencies},
                               Route{"GET", "/api/why", get_why},
                               Route{"GET", "/api/input", get_input},
                               Route{"GET", "/api/cooked", get_cooked},
                               Route{"GET", "/api/preview", get_preview},
                               Route{"GET", "/api/pack", get_pack}};

const Route& route_of(const HttpServer::Request& request) {
    for (const Route& route : routes) {
        if (route.path == request.path && route.method == request.method) return route;
    }
    if (std::ranges::count(routes, request.path, &Route::path) == 0)
        throw Refusal(404, "the API has no such operation");
    throw Refusal(405, "this operation takes another method");
}

// These are the same for every project, so they need no token. The script adds it to what it asks.
HttpServer::Page web_page(const HttpServer::Request& request) {
    const std::string name = request.path.size() > 1 ? request.path.substr(1) : "index.html";
    const std::string_view text = web_file(name);
    if (text.empty()) throw Refusal(404, "there is no such page");
    if (request.method != "GET") throw Refusal(405, "pages can only be read");
    const char* type = name.ends_with(".js")    ? "text/javascript"
                       : name.ends_with(".css") ? "text/css"
                       : name.ends_with(".svg") ? "image/svg+xml"
                                                : "text/html";
    return {200, fmt::format("{}; charset=utf-8", type), std::string(text)};
}

std::string checked_editor_url(const std::optional<std::string>& given) {
    std::string url = given.value_or("vscode://file/{path}:{line}");
    const std::size_t end = fold_case(url).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+.-");
    const std::string scheme = end < url.size() && url[end] == ':' ? fold_case(url.substr(0, end)) : "";
    const bool names_file =
        url.find("{path}") != std::string::npos || url.find("{name}") != std::string::npos;
    if (!url.empty() && (scheme.empty() || scheme == "javascript" || scheme == "data" || !names_file))
        throw UsageError(
            "--editor: '{}' is not an editor's URL with {{path}} or {{name}}, such as "
            "vscode://file/{{path}}:{{line}}",
            url);
    return url;
}

// In the output folder's own state, which is never among the project's names and which `kiln clean` removes.
std::string folder_for(Service& service) {
    std::string folder;
    service.visit([&](const build::Workspace& workspace) { folder = workspace.layout.state() + "/page"; });
    return folder;
}

class PageDoor final : public Door {
public:
    PageDoor(Service& service, const PageDoorOptions& options, build::Observer& log)
        : address_(options.address.value_or(Address{"127.0.0.1", usual_port})),
          folder_(folder_for(service)),
          api_{service, checked_editor_url(options.editor_url),
               std::make_shared<BuildLog>(folder_ + "/builds")} {
        listen(options.address.has_value());
        if (!guard_.is_loopback())
            log.warn(fmt::format(
                "the page on {} is plain HTTP: whoever can read the network's traffic can read its token",
                address_.text()));
        const auto make_witness = [builds = api_.builds](const BuildOrder& order) {
            // The page's own orders bring their witness.
            return order.origin == BuildOrder::Origin::page ? nullptr : builds->witness_for(order);
        };
        // Between tasks, since another door may be taking orders already.
        service.visit([&](const build::Workspace&) { service.witness_all(make_witness); });
        remove_file(folder_ + "/address");
        File::create(folder_ + "/address", 0600).write(url() + '\n');
    }

    ~PageDoor() override {
        server_.reset();
        api_.threads.finish();
    }

    std::vector<std::string> addresses() const override { return {"page at " + url()}; }

private:
    void listen(bool is_chosen) {
        const HttpServer::Handler handler = std::bind_front(&PageDoor::handle, this);
        try {
            server_ = std::make_unique<HttpServer>(address_, handler);
        } catch (const Error&) {
            if (is_chosen) throw;
            server_ = std::make_unique<HttpServer>(Address{address_.host, 0}, handler);
        }
        address_.port = server_->port();
    }

    void handle(HttpServer::Request request, HttpServer::Reply reply) {
        const auto call = std::make_shared<const Call>(std::move(request), std::move(reply));
        call->attempt([&] {
            guard_.check_site(call->request());
            if (!call->request().path.starts_with("/api/")) return call->send(web_page(call->request()));
            guard_.check_token(call->request());
            api_.later(call, [this, call, operation = route_of(call->request()).operation] {
                operation(api_, call);
            });
        });
    }

    // A browser sends what follows the # to no server, so no log or Referer holds the token.
    std::string url() const {
        const bool is_any = address_.host == "*" || address_.host == "0.0.0.0" || address_.host == "[::]";
        return fmt::format("http://{}:{}/#token={}", is_any ? host_name() : address_.host, address_.port,
                           guard_.token());
    }

    Address address_;
    const Guard guard_{address_};
    const std::string folder_;
    Api api_;
    std::unique_ptr<HttpServer> server_;
};

}  // namespace
}  // namespace page

std::unique_ptr<Door> open_page_door(Service& service, const PageDoorOptions& options, build::Observer& log) {
    return std::make_unique<page::PageDoor>(service, options, log);
}

}  // namespace kiln::service
