#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <QString>

#include <opscope/analysis/profile/profile.h>

namespace opscope::viewer {

struct Document;
struct Selection;

enum class ProfileColumn : std::uint8_t { Name, Op, Calls, Time, Share, Rate, Bytes, Source };

/// A run's profile in one grouping, ready to show. A row is named by its index in Profile::rows.
class ProfileListing {
public:
    /// Slow: call it from a job. The document must have a trace.
    ProfileListing(std::shared_ptr<const Document> document, ProfileGrouping grouping);

    const Profile& profile() const { return profile_; }
    ProfileGrouping grouping() const { return grouping_; }
    QString cell(std::size_t row, ProfileColumn column) const;

    /// Several lines, for a tooltip.
    QString describe(std::size_t row) const;

    /// Those whose text holds every word of `query`, sorted. Ties stay slowest first; rows with no figure go last.
    std::vector<std::size_t> list(const QString& query, ProfileColumn column, bool descending) const;

    /// The slowest row that covers the selection; `preferred`, if it is among them.
    std::optional<std::size_t> find(const Selection& selection, std::optional<std::size_t> preferred) const;

private:
    struct Words {
        QString name, op, source;
    };

    std::optional<double> figure(std::size_t row, ProfileColumn column) const;

    std::shared_ptr<const Document> document_;
    ProfileGrouping grouping_;
    Profile profile_;
    std::vector<Words> words_;
};

}  // namespace opscope::viewer
