// Answers all requests for assets together, so that they are cooked in parallel, and tells subscribers of
// changes.
#pragma once

#include "coordinator/service/task.hpp"

#include <list>

namespace kiln::service {

class AssetTask final : public Task {
public:
    explicit AssetTask(const Household& household) : household_(household) {}

    // From any thread. The task must then be performed.
    void add(AssetRequest request);

    bool is_urgent() const override { return true; }
    bool follows_changes() const override { return has_subscribers_; }
    build::Observer& observer() override { return audience_; }
    void perform(Resident& resident) override;
    void fail(std::exception_ptr error) override;

private:
    struct Wish {
        AssetRequest request;
        NodeId node = graph::no_node;
        std::optional<Asset> last;  // Without its file
        graph::Revision answered_in = graph::Revision::never;
        std::uint64_t answered_at_edit = 0;
        bool has_succeeded = false;
        bool is_answered = false;
    };
    using Wishes = std::list<Wish>;

    void take_due(Resident& resident);
    bool may_have_news(const Wish& subscription, Resident& resident) const;
    // Returns false if the wish has been answered, since its name is no good.
    bool find_node(Wish& wish, const build::Workspace& workspace);
    void cook(Resident& resident);
    void answer_from_pass(Wish& wish, build::Pass& pass);
    void answer_from_state(Wish& wish, build::Workspace& workspace);
    void answer(Wish& wish, Asset asset);
    void put_away();

    const Household& household_;
    const BuildOrder order_{.origin = BuildOrder::Origin::assets};
    Audience audience_{household_, order_};
    std::mutex mutex_;
    Wishes incoming_;
    std::atomic<bool> has_subscribers_ = false;
    Wishes due_;
    Wishes subscriptions_;
    std::unique_ptr<build::Activities> activities_;
    std::uint64_t opening_ = 0;
    std::uint64_t edits_ = 0;
    graph::Revision revision_ = graph::Revision::never;
};

}  // namespace kiln::service
