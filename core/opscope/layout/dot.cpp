#include <algorithm>
#include <mutex>
#include <string>

#include <gvc.h>
#include <pthread.h>

#include <opscope/layout/layers.h>

namespace opscope {
namespace {

constexpr std::size_t kStackBytes = std::size_t{32} << 20;  // dot recurses along chains.

struct Job {
    const Layers* layers = nullptr;
    std::vector<double> x;  // By slot, and empty if dot failed. Sized beforehand, so that its thread cannot throw.
    std::vector<Agnode_t*> nodes;
};

/// Older releases of Graphviz take text that is not const.
void setDefault(Agraph_t* graph, int kind, const char* name, const char* value) {
    agattr(graph, kind, const_cast<char*>(name), const_cast<char*>(value));
}

/// No text of the model's reaches Graphviz: nodes are anonymous and have no labels, so it loads no fonts either.
void* runDot(void* argument) {
    Job& job = *static_cast<Job*>(argument);
    agseterr(AGMAX);
    static GVC_t* const context = gvContext();
    Agraph_t* graph = agopen(const_cast<char*>("piece"), Agdirected, nullptr);
    setDefault(graph, AGRAPH, "splines", "none");
    for (const char* limit : {"nslimit", "nslimit1", "mclimit"}) setDefault(graph, AGRAPH, limit, "1");
    setDefault(graph, AGNODE, "label", "");
    setDefault(graph, AGNODE, "shape", "box");
    setDefault(graph, AGNODE, "fixedsize", "true");
    for (Agnode_t*& node : job.nodes) node = agnode(graph, nullptr, 1);
    for (const Layers::Segment& segment : job.layers->segments) {
        agedge(graph, job.nodes[segment.upper], job.nodes[segment.lower], nullptr, 1);
    }
    if (gvLayout(context, graph, "dot") == 0) {
        for (std::size_t i = 0; i < job.nodes.size(); ++i) job.x[i] = ND_coord(job.nodes[i]).x;
        gvFreeLayout(context, graph);
    } else {
        job.x.clear();
    }
    agclose(graph);
    return nullptr;
}

}  // namespace

bool orderWithDot(Layers& layers) {
    Job job{&layers, std::vector<double>(layers.slots.size()), std::vector<Agnode_t*>(layers.slots.size())};
    {
        // Graphviz keeps its state in globals, even with separate contexts.
        static std::mutex mutex;
        const std::lock_guard lock(mutex);
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, kStackBytes);
        pthread_t thread{};
        const bool started = pthread_create(&thread, &attributes, runDot, &job) == 0;
        pthread_attr_destroy(&attributes);
        if (!started) return false;
        pthread_join(thread, nullptr);
    }
    if (job.x.empty()) return false;
    for (std::vector<std::uint32_t>& row : layers.rows) {
        std::stable_sort(row.begin(), row.end(), [&](std::uint32_t a, std::uint32_t b) { return job.x[a] < job.x[b]; });
    }
    return true;
}

}  // namespace opscope
