// The profiler names the nodes of the optimised graph, and does not say what they replaced. That is worked out so:
// 1. Most names still hold that of one of our nodes ("n7/GeluFusion") or of its result ("v12_nchwc").
// 2. Kernels with made-up names are paired in order with the nodes at their heart, if there are as many of each.
// 3. A fused kernel takes in the neighbours that have no kernel, and are of a kind that its fusion removes.
#include "attribution.h"

#include <cctype>
#include <charconv>

namespace opscope::ort {
namespace {

/// Each field is a list of ops, with a space on either side of each.
struct Fusion {
    std::string_view kernels;
    std::string_view heart;
    std::string_view before;
    std::string_view after;
};

constexpr std::string_view kEpilogue = " BatchNormalization Add Sum Mul Relu Clip LeakyRelu Sigmoid Tanh HardSigmoid ";
constexpr std::string_view kNormParts = " ReduceMean Sub Pow Add Sqrt Div Reciprocal Mul Cast ";

constexpr Fusion kFusions[] = {
    {" Conv FusedConv NhwcFusedConv ", " Conv ", " Pad ", kEpilogue},
    {" Gemm FusedGemm ", " Gemm MatMul ", " Transpose ", kEpilogue},
    {" FusedMatMul ", " MatMul ", " Transpose Mul Div ", " Mul Div "},
    {" Gelu BiasGelu ", " Gelu Erf ", " Div Mul Add ", " Add Mul "},
    {" FastGelu ", " Gelu Tanh ", " Pow Mul Add ", " Add Mul "},
    {" QuickGelu ", " Sigmoid ", " Mul ", " Mul "},
    {" LayerNormalization SimplifiedLayerNormalization ", " Sqrt ", kNormParts, " Div Reciprocal Mul Add "},
    {" SkipLayerNormalization ", " LayerNormalization ", " Add ", ""},
    {" Attention ", " Softmax ", " MatMul Add Reshape Transpose Div Mul ", " MatMul Transpose Reshape "},
    {" DynamicQuantizeMatMul MatMulIntegerToFloat ", " MatMulInteger ", " DynamicQuantizeLinear ", " Cast Mul Add "},
    {" QLinearConv ", " Conv ", " DequantizeLinear ", " Relu Clip QuantizeLinear "},
    {" QGemm QLinearMatMul ", " Gemm MatMul ", " DequantizeLinear ", " Relu Clip QuantizeLinear "},
    {" QLinearAdd QLinearMul QLinearConcat QLinearSigmoid QLinearSoftmax QLinearLeakyRelu QLinearAveragePool "
     "QLinearGlobalAveragePool ",
     " Add Mul Concat Sigmoid Softmax LeakyRelu AveragePool GlobalAveragePool ", " DequantizeLinear ",
     " Relu Clip QuantizeLinear "},
};

bool lists(std::string_view list, std::string_view op) {
    return list.find(' ' + std::string(op) + ' ') != std::string_view::npos;
}

const Fusion* fusionOf(std::string_view op) {
    for (const Fusion& fusion : kFusions) {
        if (lists(fusion.kernels, op)) return &fusion;
    }
    return nullptr;
}

constexpr std::size_t kNone = SIZE_MAX;

/// Nodes and kernels are positions in their lists.
class Attribution {
public:
    Attribution(const std::vector<plugin::Node>& nodes, const std::vector<KernelCall>& calls)
        : nodes_(nodes), calls_(calls), sources_(nodes.size()), owner_(nodes.size(), kNone), members_(calls.size()) {
        for (const plugin::Node& node : nodes) {
            byId_[node.id()] = node.index();
            for (std::size_t i = 0; i < node.inputCount(); ++i) {
                const std::size_t source = find(producers_, node.input(i).id());
                if (source != kNone) sources_[node.index()].push_back(source);
            }
            for (std::size_t i = 0; i < node.outputCount(); ++i) {
                if (node.output(i)) producers_[node.output(i).id()] = node.index();
            }
        }
        anchorByName();
        for (const Fusion& fusion : kFusions) anchorInOrder(fusion);
        for (std::size_t node = nodes.size(); node-- > 0;) absorbSources(node);
        for (std::size_t node = 0; node < nodes.size(); ++node) joinLatestSource(node);
    }

    std::vector<std::uint32_t> idsOf(std::size_t kernel) {
        std::sort(members_[kernel].begin(), members_[kernel].end());
        std::vector<std::uint32_t> ids;
        for (const std::size_t node : members_[kernel]) ids.push_back(nodes_[node].id());
        return ids;
    }

private:
    using Index = std::map<std::uint32_t, std::size_t>;

    static std::size_t find(const Index& index, std::optional<std::uint32_t> id) {
        const auto found = id ? index.find(*id) : index.end();
        return found == index.end() ? kNone : found->second;
    }

    void give(std::size_t node, std::size_t kernel) {
        owner_[node] = kernel;
        members_[kernel].push_back(node);
    }

    void anchorByName() {
        for (std::size_t kernel = 0; kernel < calls_.size(); ++kernel) {
            const KernelCall& call = calls_[kernel];
            std::size_t node = find(byId_, idIn(call.name, 'n'));
            if (node == kNone) node = find(producers_, idIn(call.name, 'v'));
            if (node == kNone) continue;
            // Conversions that the optimiser adds are named after a neighbour.
            const bool added = lists(" Cast Transpose Reshape ReorderInput ReorderOutput ", call.op);
            if (!call.name.starts_with("InsertedPrecisionFreeCast") && (!added || nodes_[node].op() == call.op))
                give(node, kernel);
        }
    }

    void anchorInOrder(const Fusion& fusion) {
        std::vector<std::size_t> kernels;
        std::vector<std::size_t> hearts;
        for (std::size_t kernel = 0; kernel < calls_.size(); ++kernel) {
            if (members_[kernel].empty() && lists(fusion.kernels, calls_[kernel].op)) kernels.push_back(kernel);
        }
        for (std::size_t node = 0; node < nodes_.size() && !kernels.empty(); ++node) {
            if (owner_[node] == kNone && lists(fusion.heart, nodes_[node].op())) hearts.push_back(node);
        }
        if (kernels.size() != hearts.size()) return;
        for (std::size_t i = 0; i < kernels.size(); ++i) give(hearts[i], kernels[i]);
    }

    /// A kernel that is named after its last node reaches back through its epilogue to its heart.
    void absorbSources(std::size_t node) {
        const std::size_t kernel = owner_[node];
        const Fusion* fusion = kernel == kNone ? nullptr : fusionOf(calls_[kernel].op);
        if (fusion == nullptr) return;
        for (const std::size_t source : sources_[node]) {
            const bool hasHeart = std::any_of(members_[kernel].begin(), members_[kernel].end(),
                                              [&](std::size_t n) { return lists(fusion->heart, nodes_[n].op()); });
            const std::string_view op = nodes_[source].op();
            const bool fits =
                hasHeart ? lists(fusion->before, op) : lists(fusion->heart, op) || lists(fusion->after, op);
            if (owner_[source] == kNone && fits && !isWhole(kernel)) give(source, kernel);
        }
    }

    /// A residual sum belongs to whichever of its operands' kernels runs last.
    void joinLatestSource(std::size_t node) {
        if (owner_[node] != kNone) return;
        std::size_t latest = kNone;
        for (const std::size_t source : sources_[node]) {
            if (owner_[source] != kNone && (latest == kNone || owner_[source] > latest)) latest = owner_[source];
        }
        const Fusion* fusion = latest == kNone ? nullptr : fusionOf(calls_[latest].op);
        if (fusion != nullptr && lists(fusion->after, nodes_[node].op()) && !isWhole(latest)) give(node, latest);
    }

    /// Whether the model already had this fused op as one node. A Conv or Gemm takes in more under its own name.
    bool isWhole(std::size_t kernel) const {
        const std::string& op = calls_[kernel].op;
        return op != "Conv" && op != "Gemm" && nodes_[members_[kernel].front()].op() == op;
    }

    const std::vector<plugin::Node>& nodes_;
    const std::vector<KernelCall>& calls_;
    Index byId_;
    Index producers_;
    std::vector<std::vector<std::size_t>> sources_;
    std::vector<std::size_t> owner_;
    std::vector<std::vector<std::size_t>> members_;
};

}  // namespace

std::optional<std::uint32_t> idIn(std::string_view text, char letter) {
    for (std::size_t at = text.find(letter); at != std::string_view::npos; at = text.find(letter, at + 1)) {
        if (at > 0 && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0) continue;
        std::uint32_t id = 0;
        if (std::from_chars(text.data() + at + 1, text.data() + text.size(), id).ec == std::errc()) return id;
    }
    return std::nullopt;
}

std::map<std::string, std::vector<std::uint32_t>> attributeKernels(const std::vector<plugin::Node>& nodes,
                                                                   const std::vector<KernelCall>& calls) {
    Attribution attribution(nodes, calls);
    std::map<std::string, std::vector<std::uint32_t>> ids;
    for (std::size_t kernel = 0; kernel < calls.size(); ++kernel) ids[calls[kernel].name] = attribution.idsOf(kernel);
    return ids;
}

}  // namespace opscope::ort
