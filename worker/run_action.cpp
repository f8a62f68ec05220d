#include "worker/run_action.hpp"

#include "common/name.hpp"
#include "vfs/action_view.hpp"
#include "vfs/output_files.hpp"
#include "worker/closure_view.hpp"
#include "worker/spreader.hpp"

#include <kiln/context.hpp>

#include <chrono>

#include <optional>

namespace kiln::worker {
namespace {

using sdk::detail::from_c;
using sdk::detail::to_c;
using wire::Status;

constexpr std::size_t max_log_bytes = std::size_t{16} << 20;

enum Stage : unsigned { static_stage = 1, dynamic_stage = 2, build_stage = 4 };

// Kiln's side of the C boundary, for one action.
class ActionRun {
public:
    ActionRun(const wire::JobT& job, vfs::FileSource& files, SlotLender& lender,
              std::vector<wire::AnswerT> known, const vfs::Staging& staging)
        : job_(job),
          view_(job, files, std::move(known)),
          outputs_(job.outputs, staging),
          closure_(job),
          spreader_(lender) {
        for (const wire::SettingT& setting : job.settings) {
            settings_.push_back(
                {setting.integer, setting.real, texts_.keep(setting.texts), setting.texts.size()});
        }
        context_ = {.api = &api,
                    .host = this,
                    .input = to_c(job.input),
                    .outputs = texts_.keep(job.outputs),
                    .output_count = job.outputs.size(),
                    .needs = texts_.keep(job.needs),
                    .need_count = job.needs.size(),
                    .settings = settings_.data()};
    }

    ActionResult run(const Plugin& plugin) {
        ActionResult result;
        attempt([&] {
            const kiln_processor& processor = plugin.processor(job_.processor);
            if (call(static_stage, processor.static_dependencies))
                view_.depend_statically(std::exchange(declared_, {}));
            report_.stage_microseconds.push_back(elapsed());
            if (call(dynamic_stage, processor.dynamic_dependencies)) view_.depend(declared_);
            report_.stage_microseconds.push_back(elapsed());
            call(build_stage, processor.build);
        });
        // Even after an error: a file that was half saved when it was read explains one.
        attempt([&] { view_.close_files(); });
        if (!stopped_ && !has_error_) attempt([&] { result.outputs = outputs_.take(); });

        report_.status = stopped_.value_or(has_error_ ? Status::failed : Status::succeeded);
        report_.accesses = view_.take_accesses();
        report_.runtime_dependencies.assign(runtime_dependencies_.begin(), runtime_dependencies_.end());
        report_.microseconds = elapsed();
        result.report = std::move(report_);
        return result;
    }

private:
    static const kiln_api api;

    std::uint64_t elapsed() const {
        return static_cast<std::uint64_t>((std::chrono::steady_clock::now() - start_) /
                                          std::chrono::microseconds(1));
    }

    // Returns whether the callback ran and the action can go on.
    bool call(Stage stage, kiln_callback callback) {
        if (callback == nullptr || stopped_ || has_error_) return false;
        stage_ = stage;
        if (callback(&context_) != KILN_OK && !stopped_ && !has_error_) {
            throw Error("the processor failed without saying why");
        }
        return !stopped_ && !has_error_;
    }

    // What stops an action sticks, so a processor that ignores a status cannot succeed on part of its
    // inputs.
    template <class Work>
    void attempt(Work work) noexcept {
        try {
            work();
        } catch (const vfs::Interruption& interruption) {
            stopped_ = interruption.status();
            if (*interruption.what() != '\0') log(wire::Level::error, {}, 0, interruption.what());
        } catch (const std::exception& exception) {
            stopped_ = Status::failed;
            log(wire::Level::error, {}, 0, exception.what());
        }
    }

    void log(wire::Level level, std::string_view file, std::uint32_t line, std::string_view message) {
        const bool first_error = level == wire::Level::error && !std::exchange(has_error_, true);
        const bool was_full = log_bytes_ > max_log_bytes;
        log_bytes_ += file.size() + message.size() + sizeof(wire::LogLineT);
        if (log_bytes_ <= max_log_bytes || first_error) {
            report_.log.push_back(wire::log_line(level, std::string(message.substr(0, max_log_bytes)),
                                                 std::string(file.empty() ? job_.input : file), line));
        } else if (!was_full) {
            report_.log.push_back(wire::log_line(wire::Level::warning, "the log is cut here, at 16 MiB"));
        }
    }

    static ActionRun& of(kiln_context* context) { return *static_cast<ActionRun*>(context->host); }

    // Serves one call from the plugin. `work` may return false for "absent".
    template <class Work>
    static kiln_status serve(kiln_context* context, unsigned stages, Work work) noexcept {
        ActionRun& self = of(context);
        bool present = true;
        if (self.stopped_) return KILN_STOP;
        self.attempt([&] {
            if ((self.stage_ & stages) == 0)
                throw Error("the processor made a call that its stage does not allow");
            if constexpr (std::is_void_v<decltype(work(self))>) {
                work(self);
            } else {
                present = work(self);
            }
        });
        return self.stopped_ ? KILN_STOP : present ? KILN_OK : KILN_ABSENT;
    }

    const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    const wire::JobT& job_;
    vfs::ActionView view_;
    vfs::OutputFiles outputs_;
    ClosureView closure_;
    Spreader spreader_;
    TextLists texts_;
    std::vector<kiln_value> settings_;
    kiln_context context_{};

    Stage stage_ = static_stage;
    std::vector<std::string> declared_;
    std::set<std::string> runtime_dependencies_;
    std::optional<Status> stopped_;
    bool has_error_ = false;
    std::size_t log_bytes_ = 0;
    wire::ReportT report_;
};

constexpr unsigned reading_stages = dynamic_stage | build_stage;

const kiln_api ActionRun::api = {
    .size = sizeof(kiln_api),
    .log =
        [](kiln_context* context, kiln_level level, kiln_text file, std::uint32_t line, kiln_text message) {
            // Whatever a processor says after it was told to stop is only an echo of that.
            if (of(context).stopped_) return;
            of(context).log(static_cast<wire::Level>(std::min(level, KILN_ERROR)), from_c(file), line,
                            from_c(message));
        },
    .depend =
        [](kiln_context* context, kiln_text name) {
            return serve(context, static_stage | dynamic_stage,
                         [&](ActionRun& run) { run.declared_.emplace_back(from_c(name)); });
        },
    .stat =
        [](kiln_context* context, kiln_text name, kiln_file_info* info) {
            return serve(context, reading_stages, [&](ActionRun& run) {
                const wire::AnswerT* file = run.view_.find(from_c(name));
                if (file != nullptr) *info = {file->size, file->executable};
                return file != nullptr;
            });
        },
    .read =
        [](kiln_context* context, kiln_text name, std::uint64_t offset, void* bytes, std::size_t size) {
            return serve(context, reading_stages, [&](ActionRun& run) {
                run.view_.read(from_c(name), offset, {static_cast<char*>(bytes), size});
            });
        },
    .list =
        [](kiln_context* context, kiln_text folder, kiln_name_sink sink, void* user) {
            return serve(context, reading_stages, [&](ActionRun& run) {
                for (const std::string& leaf : run.view_.list(from_c(folder))) sink(user, to_c(leaf));
            });
        },
    .glob =
        [](kiln_context* context, kiln_text pattern, kiln_name_sink sink, void* user) {
            return serve(context, reading_stages, [&](ActionRun& run) {
                for (const std::string& name : run.view_.glob(from_c(pattern))) sink(user, to_c(name));
            });
        },
    .write =
        [](kiln_context* context, kiln_text output, const void* bytes, std::size_t size) {
            return serve(context, build_stage, [&](ActionRun& run) {
                run.outputs_.append(from_c(output), {static_cast<const char*>(bytes), size});
            });
        },
    .make_executable =
        [](kiln_context* context, kiln_text output) {
            return serve(context, build_stage,
                         [&](ActionRun& run) { run.outputs_.make_executable(from_c(output)); });
        },
    .runtime_dependency =
        [](kiln_context* context, kiln_text path) {
            return serve(context, build_stage, [&](ActionRun& run) {
                std::string name = normalize_name(from_c(path));
                if (name.empty()) throw Error("the processor emitted an empty runtime dependency");
                run.runtime_dependencies_.insert(std::move(name));
            });
        },
    .closure = [](kiln_context* context) { return of(context).closure_.get(); },
    .spread = [](kiln_context* context, std::size_t count, kiln_task task,
                 void* user) { of(context).spreader_.run(count, task, user); },
};

}  // namespace

ActionResult ActionResult::failure(std::string message) {
    ActionResult result;
    result.report.log.push_back(wire::log_line(wire::Level::error, std::move(message)));
    return result;
}

ActionResult run_action(const Plugin& plugin, const wire::JobT& job, vfs::FileSource& files,
                        SlotLender& lender, std::vector<wire::AnswerT> known, const vfs::Staging& staging) {
    return ActionRun(job, files, lender, std::move(known), staging).run(plugin);
}

}  // namespace kiln::worker
