#include "operation.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace opscope::onednn {
namespace {

/// A primitive with its memory objects, which are pointed at the frame's buffers on each call.
class Call {
public:
    Call(const Descriptor& descriptor, const std::vector<Argument>& arguments, Creation creation)
        : descriptor_(descriptor), arguments_(arguments) {
        for (const Argument& argument : arguments) {
            Layout layout = descriptor.query_md(dnnl::query::exec_arg_md, argument.role);
            // Version 2 describes no layout for a norm's separate scale and shift.
            if (layout.get_size() == 0) layout = plainLayout({argument.view.count()});
            bind(argument.role, layout);
        }
        if (descriptor.scratchpad_desc().get_size() > 0) bind(DNNL_ARG_SCRATCHPAD, descriptor.scratchpad_desc());
        if (creation == Creation::Now) primitive_ = dnnl::primitive(descriptor.get());
    }

    void operator()(Frame& frame) {
        if (!primitive_) primitive_ = dnnl::primitive(descriptor_.get());
        for (std::size_t i = 0; i < memories_.size(); ++i) {
            memories_[i].set_data_handle(i < arguments_.size() ? frame.at(arguments_[i].view) : frame.scratch);
        }
        // The C++ call would build this list anew each time.
        const auto status =
            dnnl_primitive_execute(primitive_.get(), frame.stream.get(), static_cast<int>(list_.size()), list_.data());
        dnnl::error::wrap_c_api(status, "oneDNN could not execute a primitive");
        frame.stream.wait();
    }

private:
    void bind(int role, const Layout& layout) {
        memories_.emplace_back(layout, engine(), nullptr);
        list_.push_back({role, memories_.back().get()});
    }

    Descriptor descriptor_;
    std::vector<Argument> arguments_;
    dnnl::primitive primitive_;
    std::vector<dnnl::memory> memories_;
    std::vector<dnnl_exec_arg_t> list_;
};

/// Where row number `row` of a view starts.
Lane laneOf(const Frame& frame, const View& view, std::int64_t row, std::int64_t column) {
    std::int64_t offset = column * view.strides.back();
    for (std::size_t axis = view.rank() - 1; axis-- > 0;) {
        offset += (axis == 0 ? row : row % view.dims[axis]) * view.strides[axis];
        row /= view.dims[axis];
    }
    return {frame.at(view) + offset, view.strides.back()};
}

}  // namespace

Operation primitiveOperation(const Descriptor& descriptor, const std::vector<Argument>& arguments, Creation creation) {
    Operation operation{.name = descriptor.impl_info_str(),
                        .run = Call(descriptor, arguments, creation),
                        .scratchBytes = descriptor.scratchpad_desc().get_size()};
    for (const Argument& argument : arguments) operation.buffers.push_back(argument.view.buffer);
    return operation;
}

Operation copyOperation(const View& from, const View& to) {
    std::vector<View> views{to, from};
    mergeAxes(views);
    if (views[0].strides == Dims{1} && views[1].strides == Dims{1}) {
        const std::size_t bytes = static_cast<std::size_t>(to.count()) * sizeof(float);
        return {"memcpy", {from.buffer, to.buffer}, [=](Frame& frame) {
                    std::memcpy(frame.at(to), frame.at(from), bytes);
                }};
    }
    return primitiveOperation(describeReorder(layoutOf(views[1]), layoutOf(views[0])),
                              {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

Operation guardedOperation(const Operation& fast, const std::vector<Operation>& exact) {
    Operation guarded = fast;
    guarded.asksNonFinite = true;
    for (const Operation& part : exact) guarded.scratchBytes = std::max(guarded.scratchBytes, part.scratchBytes);
    guarded.run = [quick = fast.run, exact](Frame& frame) {
        if (!frame.nonFinite) return quick(frame);
        for (const Operation& part : exact) part.run(frame);
    };
    return guarded;
}

bool allFinite(std::span<const float> elements) {
    constexpr std::uint32_t kExponent = 0x7F800000;
    std::uint32_t found = 0;
    const float* data = elements.data();
#pragma omp simd reduction(| : found)
    for (std::size_t i = 0; i < elements.size(); ++i) {
        found |= (std::bit_cast<std::uint32_t>(data[i]) & kExponent) == kExponent ? 1U : 0U;
    }
    return found == 0;
}

Operation loopOperation(const View& y, const View& a, const View& b, const Row& row) {
    std::vector<View> views{y, broadcast(a, y.dims), broadcast(b, y.dims)};
    mergeAxes(views);
    const auto run = [views, row](Frame& frame) {
        const std::int64_t count = views[0].count();
        const std::int64_t width = views[0].dims.back();
#pragma omp parallel for schedule(static) if (count > 2 * kParallelGrain)
        for (std::int64_t first = 0; first < count; first += kParallelGrain) {
            const std::int64_t last = std::min(first + kParallelGrain, count);
            std::int64_t line = first / width;
            std::int64_t column = first % width;
            for (std::int64_t i = first; i < last; ++line, column = 0) {
                const std::int64_t length = std::min(width - column, last - i);
                row(frame.at(views[0]) + i, laneOf(frame, views[1], line, column),
                    laneOf(frame, views[2], line, column), length);
                i += length;
            }
        }
    };
    return {"loop", {y.buffer, a.buffer, b.buffer}, run};
}

}  // namespace opscope::onednn
