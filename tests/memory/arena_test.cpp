#include <algorithm>
#include <filesystem>
#include <map>

#include <opscope/analysis/memory/arena.h>
#include <opscope/base/progress.h>
#include <opscope/load/sized_types.h>

#include "arena_cases.h"
#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

bool shareAddresses(std::uint64_t a, std::uint64_t aBytes, std::uint64_t b, std::uint64_t bBytes) {
    return std::max(a, b) < std::min(a + aBytes, b + bBytes);
}

/// Checks every pair, and the lower bound against its definition.
void expectSound(const std::vector<Buffer>& buffers, const Arena& arena, std::uint64_t alignment = kArenaAlignment) {
    ASSERT_EQ(arena.offsets.size(), buffers.size());
    std::uint64_t peak = 0;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
        const Buffer& a = buffers[i];
        ASSERT_EQ(arena.offsets[i] % alignment, 0U);
        ASSERT_LE(arena.offsets[i] + a.bytes, arena.bytes);
        std::uint64_t live = 0;
        for (std::size_t j = 0; j < buffers.size(); ++j) {
            const Buffer& b = buffers[j];
            if (a.first < b.first || a.first > b.last) continue;
            live += (b.bytes + alignment - 1) / alignment * alignment;
            if (i != j && shareAddresses(arena.offsets[i], a.bytes, arena.offsets[j], b.bytes)) {
                FAIL() << "buffers " << i << " and " << j << " overlap";
            }
        }
        peak = std::max(peak, live);
    }
    EXPECT_EQ(arena.lowerBound, peak);
    ASSERT_FALSE(arena.attempts.empty());
    EXPECT_EQ(arena.attempts.front().bytes, arena.bytes);
    for (const Arena::Attempt& attempt : arena.attempts) EXPECT_GE(attempt.bytes, arena.bytes);
}

Arena soundPlan(const std::vector<Buffer>& buffers, std::uint64_t alignment = kArenaAlignment) {
    Arena arena = planArena(buffers, alignment);
    expectSound(buffers, arena, alignment);
    return arena;
}

TEST(Arena, NothingTakesNoSpace) {
    EXPECT_EQ(soundPlan({}).bytes, 0U);
    EXPECT_EQ(soundPlan({{0, 3, 0}, {1, 2, 0}}).bytes, 0U);
}

TEST(Arena, AChainAlternatesBetweenTwoPlaces) {
    const Arena arena = soundPlan({{0, 1, 64}, {1, 2, 64}, {2, 3, 64}, {3, 4, 64}});
    EXPECT_EQ(arena.bytes, 128U);
    EXPECT_EQ(arena.attempts.size(), 1U) << "nothing can beat the lower bound";
}

TEST(Arena, BothEndsOfALifetimeCount) {
    EXPECT_EQ(soundPlan({{0, 1, 64}, {1, 2, 64}}).bytes, 128U);
    EXPECT_EQ(soundPlan({{0, 1, 64}, {2, SIZE_MAX, 64}}).bytes, 64U);
}

TEST(Arena, SizesRoundUpToTheAlignment) {
    const std::vector<Buffer> buffers{{0, 0, 1}, {0, 0, 65}};
    EXPECT_EQ(soundPlan(buffers).bytes, 192U);
    EXPECT_EQ(soundPlan(buffers, 16).bytes, 96U);
    EXPECT_EQ(soundPlan(buffers, 1).bytes, 66U);
}

TEST(Arena, FindsTheOptimumThatLargestFirstMisses) {
    // Largest first puts both ends at 0, and the middle two above them, at 3 and 5. Offsets 0, 3, 0, 2 need only 5.
    const Arena arena = soundPlan({{0, 1, 3}, {1, 2, 2}, {2, 3, 2}, {3, 4, 3}}, 1);
    EXPECT_EQ(arena.bytes, 5U);
    EXPECT_EQ(arena.attempts.back().bytes, 7U);
}

TEST(Arena, ATrainingStepIsWithinOnePercent) {
    const Arena arena = soundPlan(trainingBuffers(600));
    EXPECT_LE(arena.bytes, arena.lowerBound + arena.lowerBound / 100);
}

TEST(Arena, RandomBuffersAreAlignedAndNeverOverlap) {
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const std::int64_t count = random.integer(1, 80);
        std::vector<Buffer> buffers = randomBuffers(count, random.integer(0, count), random);
        if (seed % 3 == 0) buffers.front().bytes = 0;
        soundPlan(buffers, std::uint64_t{1} << random.integer(0, 12));
    }
}

TEST(Arena, HundredsOfHolesAtOnceCauseNoOverlap) {
    Random random(1);
    soundPlan(randomBuffers(2500, 1200, random));
}

TEST(Arena, TheSearchGivesTheSamePlanEveryTime) {
    Random random(2);
    std::vector<Buffer> buffers = randomBuffers(100, 20, random);
    for (Buffer& buffer : buffers) buffer.bytes = static_cast<std::uint64_t>(random.integer(1000, 9000));
    const Arena arena = soundPlan(buffers);
    EXPECT_EQ(arena.attempts.front().ordering, "search");
    EXPECT_EQ(planArena(buffers).offsets, arena.offsets);
}

TEST(Arena, SizesThatOverflowAreAnError) {
    constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
    EXPECT_TRUE(contains(errorOf([] { soundPlan({{0, 0, UINT64_MAX}}); }).cause, "16 EiB"));
    EXPECT_TRUE(contains(errorOf([] { soundPlan({{0, 1, kHalf}, {1, 2, kHalf}}); }).cause, "16 EiB"));
    EXPECT_EQ(soundPlan({{0, 0, kHalf}, {1, 1, kHalf}}).bytes, kHalf);
}

TEST(Arena, RefusesABadAlignmentOrLifetime) {
    EXPECT_EQ(errorOf([] { planArena({}, 48); }).cause, "the alignment 48 is not a power of two");
    EXPECT_EQ(errorOf([] { planArena({}, 0); }).cause, "the alignment 0 is not a power of two");
    EXPECT_EQ(errorOf([] { soundPlan({{2, 1, 8}}); }).cause, "buffer 0 ends at step 1, before it starts at step 2");
}

TEST(Arena, CanBeCancelled) {
    Progress progress;
    progress.cancel();
    EXPECT_THROW(planArena(trainingBuffers(4), kArenaAlignment, &progress), Error);
}

/// A tensor in the arena, with its steps worked out again from the graph.
struct Placed {
    std::size_t birth = 0;
    std::size_t lastUse = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    ValueId original;  ///< What it is a view of, or else itself.
    bool inPlace = false;
};
using PlacedTensors = std::map<std::size_t, Placed>;  // By value index.

PlacedTensors placedTensors(const Graph& graph, const Lifetimes& lifetimes, const Arena& arena) {
    PlacedTensors placed;
    for (const Lifetime& tensor : lifetimes.tensors) {
        const bool view = tensor.sharing == Sharing::View;
        placed[tensor.value.index()] = {
            .offset = arena.offsets.at(tensor.buffer),
            .bytes = tensor.bytes.value_or(0),
            .original = view ? placed.at(graph[graph[tensor.value].producer].inputs[0].index()).original : tensor.value,
            .inPlace = tensor.sharing == Sharing::InPlace};
    }
    const auto use = [&](ValueId value, std::size_t step) {
        if (placed.contains(value.index())) placed[value.index()].lastUse = step;
    };
    for (std::size_t step = 0; step < lifetimes.steps.size(); ++step) {
        const Node& node = graph[lifetimes.steps[step]];
        forEachRead(node, [&](ValueId value) { use(value, step); });
        for (const ValueId output : node.outputs) {
            if (output) placed.at(output.index()).birth = placed.at(output.index()).lastUse = step;
        }
    }
    for (const ValueId output : graph.main().outputs) use(output, lifetimes.steps.size());
    return placed;
}

/// Returns how many pairs were live together at one address, each for a good reason.
std::size_t expectTensorsApart(const Graph& graph, const Lifetimes& lifetimes, const Arena& arena) {
    expectSound(lifetimes.buffers, arena);
    const PlacedTensors placed = placedTensors(graph, lifetimes, arena);
    const auto overwrites = [&](const Placed& result, const Placed& old) {
        if (!result.inPlace || old.lastUse != result.birth) return false;
        const std::vector<ValueId>& operands = graph[graph[result.original].producer].inputs;
        return std::any_of(operands.begin(), operands.end(), [&](ValueId operand) {
            return operand && placed.contains(operand.index()) && placed.at(operand.index()).original == old.original;
        });
    };
    std::size_t shared = 0;
    for (const auto& [i, a] : placed) {
        EXPECT_LE(a.offset + a.bytes, arena.bytes);
        for (const auto& [j, b] : placed) {
            if (j >= i) break;
            if (a.birth > b.lastUse || b.birth > a.lastUse) continue;
            if (!shareAddresses(a.offset, a.bytes, b.offset, b.bytes)) continue;
            ++shared;
            EXPECT_TRUE(a.original == b.original || overwrites(a, b) || overwrites(b, a))
                << graph.values[i].name << " overlaps " << graph.values[j].name;
        }
    }
    return shared;
}

/// Views, elementwise ops and others on matrices of 16 columns, with operands that reach back and several outputs.
Graph randomGraph(Random& random) {
    struct Matrix {
        ValueId value;
        std::int64_t rows = 0;
    };
    Graph graph;
    std::vector<Matrix> made;
    for (const std::int64_t rows : {1, 3}) {
        made.push_back({graph.addInput(Graph::kMain, "x" + std::to_string(rows),
                                       Type::fixed(ElementType::Float32, Shape{rows, 16})),
                        rows});
    }
    const auto pick = [&] {
        const std::int64_t count = std::ssize(made);
        const std::int64_t from = random.uniform() < 0.7 ? count - 2 : 0;
        return made[static_cast<std::size_t>(random.integer(from, count - 1))];
    };
    const std::vector<std::string> unary{"Relu", "Neg", "Identity", "Flatten", "Softmax"};
    for (std::int64_t left = random.integer(1, 60); left > 0; --left) {
        const Matrix a = pick();
        const Matrix b = pick();
        Matrix result{graph.addValue(Graph::kMain, "v" + std::to_string(made.size())), a.rows};
        Node node{.inputs = {a.value, b.value}, .outputs = {result.value}};
        const double choice = random.uniform();
        if (choice < 0.2 && a.rows + b.rows < 100) {
            node.op = "Concat";
            node.attributes = {{"axis", 0}};
            result.rows += b.rows;
        } else if (choice < 0.5 && (a.rows == b.rows || a.rows == 1 || b.rows == 1)) {
            node.op = "Add";
            result.rows = std::max(a.rows, b.rows);
        } else {
            node.op = unary[random.bits() % unary.size()];
            node.inputs.pop_back();
        }
        graph.addNode(std::move(node));
        made.push_back(result);
        if (left == 1 || random.uniform() < 0.1) graph.main().outputs.push_back(result.value);
    }
    graph.seal();
    return graph;
}

TEST(Arena, TensorsOfRandomGraphsOverlapOnlyAsViewsOrInPlace) {
    std::size_t shared = 0;
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const Graph graph = randomGraph(random);
        const GraphTypes types = inferTypes(graph);
        const Lifetimes apart = computeLifetimes(graph, types, {.aliasing = false});
        ASSERT_EQ(apart.unknownSizes, 0U);
        EXPECT_EQ(expectTensorsApart(graph, apart, planArena(apart.buffers)), 0U);
        const Lifetimes aliased = computeLifetimes(graph, types);
        shared += expectTensorsApart(graph, aliased, planArena(aliased.buffers));
    }
    EXPECT_GT(shared, 0U);
}

TEST(Arena, CorpusModelsAreSoundAndWithinFivePercent) {
    SKIP_WITHOUT_CORPUS();
    std::size_t models = 0;
    for (const auto& entry : std::filesystem::directory_iterator(corpusPath("models"))) {
        if (!std::filesystem::exists(entry.path() / "model.onnx")) continue;
        ++models;
        const Model model = openModel(entry.path() / "model.onnx");
        const GraphTypes types = sizeTypes(model, {.files = {(entry.path() / "inputs.npz").string()}}).types;
        for (const bool aliasing : {false, true}) {
            SCOPED_TRACE(model.path + (aliasing ? " with aliasing" : " without aliasing"));
            const Lifetimes lifetimes = computeLifetimes(*model.graph, types, {.aliasing = aliasing});
            const Arena arena = planArena(lifetimes.buffers);
            const std::size_t shared = expectTensorsApart(*model.graph, lifetimes, arena);
            EXPECT_TRUE(aliasing || shared == 0);
            EXPECT_GT(arena.lowerBound, 0U);
            EXPECT_LE(arena.bytes, arena.lowerBound + arena.lowerBound / 20);
        }
    }
    EXPECT_GT(models, 0U);
}

}  // namespace
}  // namespace opscope::test
