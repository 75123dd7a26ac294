#include "view.h"

#include <algorithm>
#include <numeric>

namespace opscope::onednn {

Order plainOrder(std::size_t rank) {
    Order order(rank);
    std::iota(order.begin(), order.end(), 0);
    return order;
}

Order channelsLast(std::size_t rank) {
    Order order = plainOrder(rank);
    if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
}

Order orderOf(const View& view) {
    Order order = plainOrder(view.rank());
    if (hasOrder(view, order)) return order;
    std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return view.strides[a] > view.strides[b]; });
    return order;
}

View denseView(BufferId buffer, const Dims& dims, const Order& order) {
    View view{buffer, dims, Dims(dims.size())};
    std::int64_t stride = 1;
    for (std::size_t i = order.size(); i-- > 0;) {
        view.strides[order[i]] = stride;
        stride *= dims[order[i]];
    }
    return view;
}

View plainView(BufferId buffer, const Dims& dims) {
    return denseView(buffer, dims, plainOrder(dims.size()));
}

bool sameLayout(const View& a, const View& b) {
    if (a.dims != b.dims) return false;
    for (std::size_t axis = 0; axis < a.rank(); ++axis) {
        if (a.dims[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
    }
    return true;
}

bool hasOrder(const View& view, const Order& order) {
    return sameLayout(view, denseView(view.buffer, view.dims, order));
}

View permuted(const View& view, const Order& axes) {
    View result = view;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        result.dims[i] = view.dims[axes[i]];
        result.strides[i] = view.strides[axes[i]];
    }
    return result;
}

View broadcast(const View& view, const Dims& dims) {
    View result{view.buffer, dims, Dims(dims.size(), 0), view.offset};
    const std::size_t added = dims.size() - view.rank();
    for (std::size_t axis = 0; axis < view.rank(); ++axis) {
        if (view.dims[axis] > 1) result.strides[added + axis] = view.strides[axis];
    }
    return result;
}

std::optional<View> reshaped(const View& view, const Dims& dims) {
    View result{view.buffer, dims, Dims(dims.size()), view.offset};
    // From the last axis backwards, each new axis is cut from a run of old ones that are adjacent in memory.
    std::size_t next = view.rank();
    std::int64_t run = 1;
    std::int64_t stride = 1;
    for (std::size_t axis = dims.size(); axis-- > 0;) {
        while (run % dims[axis] != 0) {
            if (next-- == 0) return std::nullopt;
            if (view.dims[next] == 1) continue;
            if (run == 1) stride = view.strides[next];
            if (view.strides[next] != stride * run) return std::nullopt;
            run *= view.dims[next];
        }
        result.strides[axis] = stride;
        stride *= dims[axis];
        run /= dims[axis];
    }
    return result;
}

void mergeAxes(std::vector<View>& views) {
    const std::vector<View> old = views;
    Dims dims;
    for (View& view : views) view.strides.clear();
    for (const std::size_t axis : orderOf(old.front())) {
        const std::int64_t size = old.front().dims[axis];
        if (size == 1) continue;
        bool adjacent = !dims.empty();
        for (std::size_t i = 0; adjacent && i < views.size(); ++i) {
            adjacent = views[i].strides.back() == old[i].strides[axis] * size;
        }
        if (!adjacent) dims.push_back(1);
        dims.back() *= size;
        for (std::size_t i = 0; i < views.size(); ++i) {
            views[i].strides.resize(dims.size());
            views[i].strides.back() = old[i].strides[axis];
        }
    }
    if (dims.empty()) dims.push_back(1);
    for (View& view : views) {
        view.dims = dims;
        view.strides.resize(dims.size(), 1);
    }
}

}  // namespace opscope::onednn
