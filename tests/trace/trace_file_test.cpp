#include <opscope/base/file.h>
#include <opscope/base/hash.h>
#include <opscope/trace/trace_file.h>
#include <opscope/trace/trace_sink.h>

#include "support/paths.h"
#include "support/tensors.h"
#include "trace/sample_trace.h"

namespace opscope::test {
namespace {

using namespace std::string_literals;

constexpr ValueId kLargeWeight(1);

std::string littleEndian(std::uint64_t number, std::size_t bytes) {
    return {reinterpret_cast<const char*>(&number), bytes};
}

/// A record with no data, framed as docs/trace-format.md says.
std::string record(std::uint32_t kind, const std::string& message) {
    const std::string body = littleEndian(kind, 4) + littleEndian(message.size(), 4) + littleEndian(0, 8) + message;
    return littleEndian(hashText(body), 8) + body;
}

/// A file of one block, with a part of the graph in protobuf's wire format.
std::string fileWithPart(const std::string& part, char nodes = 0, char values = 0) {
    return "\x89OPSCOPE"s + littleEndian(1, 4) + record(2, "\x08"s + nodes + "\x10" + values + "\x18\x01") +
           record(3, part) + record(3, "\x42\x00"s) + record(4, "");
}

class TraceFile : public testing::Test {
protected:
    std::string saved(const Trace& trace, const SaveOptions& options = {}) const {
        saveTrace(trace, path, options);
        return readFile(path);
    }
    Trace opened(const std::string& bytes) const {
        writeFile(path, bytes);
        return readTrace(path);
    }
    Diagnostic refusal(const std::string& bytes) const {
        return errorOf([&] { opened(bytes); });
    }

    TemporaryFolder folder;
    std::string path = folder.file("t.opscope");
    Trace sample = sampleTrace();
    Trace graphOnly{.graph = sample.graph};
};

TEST_F(TraceFile, KeepsEveryField) {
    expectSameTrace(opened(saved(sample)), sample);
    expectSameTrace(opened(saved(graphOnly)), graphOnly);
}

TEST_F(TraceFile, OpensTheKeptFileOfVersion1Whole) {
    expectSameTrace(readTrace(sourcePath("tests/data/version-1.opscope")), sample);
}

TEST_F(TraceFile, GivesTheSameBytesWhenSavedAgainOverItself) {
    const std::string bytes = saved(sample);
    EXPECT_TRUE(looksLikeTrace(bytes));
    EXPECT_TRUE(saved(readTrace(path)) == bytes);
}

TEST_F(TraceFile, KeepsAGraphThatSpansManyRecords) {
    Graph graph;
    ValueId x = graph.addInput(Graph::kMain, "x", {});
    DebugId debug = 0;
    for (int i = 0; i < 2500; ++i) {
        const ValueId y = graph.addValue(Graph::kMain, std::to_string(i));
        debug = graph.provenance.add({.name = graph.provenance.intern(graph[y].name), .parents = {debug}});
        graph.addNode({.op = "Neg", .inputs = {x}, .outputs = {y}, .debug = debug});
        x = y;
    }
    graph.seal();
    const Trace trace{.graph = std::make_shared<Graph>(std::move(graph))};
    expectSameTrace(opened(saved(trace)), trace);
}

TEST_F(TraceFile, CarriesTheSourceAroundEachFrame) {
    writeFile(folder.file("train.py"), std::string(39, '\n') + "net(x)\n");
    const Trace trace = opened(saved(graphOnly, {.sources = {.roots = {folder.path()}}}));
    EXPECT_EQ(trace.graph->provenance.excerpts().back().file, "nowhere/train.py");
    EXPECT_EQ(trace.graph->provenance.excerpts().back().lines.back(), "net(x)");
}

TEST_F(TraceFile, AlignsTensorsAndChecksThemOnlyWhenLoaded) {
    std::string bytes = saved(graphOnly);
    const Tensor weight = iota({100});
    const std::size_t offset = bytes.find(std::string(reinterpret_cast<const char*>(weight.bytes().data()), 400));
    ASSERT_EQ(offset % 64, 0U);
    bytes[offset + 17] ^= 1;
    const Trace trace = opened(bytes);
    const Diagnostic why = errorOf([&] { (*trace.graph)[kLargeWeight].weight.load(); });
    EXPECT_TRUE(contains(why.cause, "does not match its checksum"));
    EXPECT_EQ(why.place, path);
}

TEST_F(TraceFile, CanKeepOnlyTheHashesOfLargeWeights) {
    const Trace trace = opened(saved(sample, {.weights = WeightStorage::Hashes}));
    const LazyTensor& large = (*trace.graph)[kLargeWeight].weight;
    EXPECT_EQ(large.knownHash(), contentHash(iota({10, 10})));
    EXPECT_TRUE(contains(errorOf([&] { large.load(); }).cause, "without its weights"));
    EXPECT_TRUE((*trace.graph)[NodeId(1)].attributes.find("tensor")->asTensor().whyUnavailable());
    EXPECT_TRUE(same((*trace.graph)[ValueId(7)].weight.load(), f32({1}, {4})));
    EXPECT_TRUE(same(trace.values[0].data.load(), iota({2, 50})));
}

TEST_F(TraceFile, ReadsNoLargeWeightToKeepShapesAndKeepsTheOldFileIfOneFails) {
    struct Unreadable final : TensorSource {
        Tensor load(ElementType /*type*/, const Shape& /*shape*/) const override { fail("it was read"); }
    };
    const auto graph = std::make_shared<Graph>();
    graph->addWeight(Graph::kMain, "w", {ElementType::Float32, {1000}, std::make_shared<Unreadable>()});
    const std::string bytes = saved({.graph = graph}, {.weights = WeightStorage::Shapes});
    EXPECT_EQ(readTrace(path).graph->values[0].weight.shape(), Shape{1000});
    EXPECT_EQ(errorOf([&] { saveTrace({.graph = graph}, path); }).cause, "it was read");
    EXPECT_TRUE(readFile(path) == bytes);
}

TEST_F(TraceFile, CutAnywhereOpensUpToItsLastWholeRecordOrSaysWhyNot) {
    const std::size_t graphBytes = saved(graphOnly).size();
    const std::string bytes = saved(sample);
    for (std::size_t size = 1; size < graphBytes; size += 7) {
        EXPECT_TRUE(contains(refusal(bytes.substr(0, size)).cause, "before the end of its graph")) << size;
    }
    for (std::size_t size = graphBytes; size < bytes.size(); size += 3) {
        const Trace trace = opened(bytes.substr(0, size));
        EXPECT_EQ(trace.graph->nodes.size(), 4U);
        for (const ObservedValue& value : trace.values) EXPECT_TRUE(same(value.data.load(), iota({2, 50})));
    }
    Trace expected = sample;
    expected.values.pop_back();
    expected.cutShort = true;
    expectSameTrace(opened(bytes.substr(0, bytes.size() - 1)), expected);
    expectSameTrace(opened(saved(expected)), expected);
}

TEST_F(TraceFile, NoticesAChangedByteInARecord) {
    std::string bytes = saved(sample);
    bytes[bytes.find("avx2")] = 'b';
    const Trace trace = opened(bytes);
    EXPECT_TRUE(trace.cutShort);
    EXPECT_FALSE(trace.run);
}

TEST_F(TraceFile, RefusesEmptyForeignAndNewerFiles) {
    EXPECT_EQ(refusal("").cause, "the file is empty");
    EXPECT_EQ(refusal("PK\x03\x04 and more of a zip").cause, "the file is not an Opscope trace");
    EXPECT_FALSE(looksLikeTrace("PK\x03\x04 and more of a zip"));
    const Diagnostic why = refusal(saved(sample).replace(8, 4, littleEndian(7, 4)));
    EXPECT_EQ(why.cause, "the trace has format version 7, and this Opscope reads up to version 1");
    EXPECT_EQ(why.place, path);
}

TEST_F(TraceFile, SkipsUnknownRecordsAndFields) {
    EXPECT_FALSE(opened(fileWithPart("").insert(12, record(900, "later"))).cutShort);
    const Trace trace = opened(saved(graphOnly) + record(900, "later") + record(7, "\x0a\x01k\xf8\x07\x01"));
    EXPECT_FALSE(trace.cutShort);
    EXPECT_EQ(trace.kernels.at(0).name, "k");
}

TEST_F(TraceFile, RefusesIdsAndSizesThatAreOutOfRange) {
    const std::string empty = fileWithPart("");
    const std::pair<std::string, std::string> cases[] = {
        {empty + record(7, "\x18\x05"), "node 4 does not exist"},
        {empty + record(6, "\x08\x00"s), "a node is missing"},
        {empty + record(8, "\x08\x01"), "value 0 does not exist"},
        {empty + record(5, "\x48\x09"), "outcome 9 does not exist"},
        {empty + record(5, "\x52\x02\x28\x03"), "node 2 does not exist"},
        {empty + record(10, "\xff"), "cannot be parsed"},
        {fileWithPart("\x12\x02\x08\x01"), "stack frame 1 does not exist"},
        {fileWithPart("\x1a\x02\x10\x03"), "string 3 does not exist"},
        {fileWithPart("\x22\x02\x40\x01"), "debug record 1 does not exist"},
        {fileWithPart("\x22\x02\x28\x01"), "scope 1 does not exist"},
        {fileWithPart("\x0a\x01s\x0a\x01s"), "stored twice"},
        {fileWithPart("\x32\x02\x20\x02", 0, 1), "block 1 does not exist"},
        {fileWithPart("\x32\x06\x1a\x04\x08\x01\x10\x7f", 0, 1), "float32[127] has 0 bytes"},
        {fileWithPart("\x32\x09\x1a\x07\x08\x01\x20\xff\x7f\x28\x04", 0, 1), "past the end of the file"},
        {fileWithPart("\x3a\x02\x48\x01", 1), "a node is in no block"},
        {fileWithPart("", 1), "a part of its graph is missing"}};
    for (const auto& [bytes, cause] : cases) EXPECT_TRUE(contains(refusal(bytes).cause, cause));
}

TEST_F(TraceFile, KeepsNestingUpToTheLimitAndRefusesMore) {
    Type type = Type::token();
    for (int i = 0; i < 64; ++i) type = Type::sequence(type);
    Attribute attribute = type;
    for (int i = 0; i < 64; ++i) attribute = Attribute::list({attribute});
    const auto graph = std::make_shared<Graph>();
    graph->addNode({.op = "Deep", .attributes = {{"a", attribute}}});
    expectSameTrace(opened(saved({.graph = graph})), {.graph = graph});
    graph->addInput(Graph::kMain, "x", Type::sequence(type));
    EXPECT_TRUE(contains(errorOf([&] { saved({.graph = graph}); }).cause, "limit of 64"));
}

TEST_F(TraceFile, AppendedRecordsAreReadableAtOnceAndReplaceABrokenEnd) {
    writeFile(path, saved(graphOnly) + "half a record");
    const Trace before = readTrace(path);
    const std::unique_ptr<TraceSink> sink = appendToTrace(path);
    sink->setRun({.backend = "superseded"});
    for (const ObservedValue& value : sample.values) appendToTrace(path)->add(value);
    for (const KernelEvent& kernel : sample.kernels) sink->add(kernel);
    for (const AllocationEvent& allocation : sample.allocations) sink->add(allocation);
    for (const Judgement& judgement : sample.judgements) sink->add(judgement);
    sink->setRun(*sample.run);
    expectSameTrace(readTrace(path), sample);
    EXPECT_TRUE(same((*before.graph)[kLargeWeight].weight.load(), iota({10, 10})));
}

TEST_F(TraceFile, AppendsToNothingButAWholeGraph) {
    for (const std::string& bytes : {saved(graphOnly).substr(0, 200), "someone's notes"s}) {
        writeFile(path, bytes);
        EXPECT_EQ(errorOf([&] { appendToTrace(path); }).place, path);
        EXPECT_TRUE(readFile(path) == bytes);
    }
}

TEST_F(TraceFile, BlamesTheKernelThatBeganAndNeverEnded) {
    saved(graphOnly);
    Trace collected = graphOnly;
    const std::unique_ptr<TraceSink> sinks[] = {appendToTrace(path), collectInto(collected)};
    const auto expectRunning = [&](const std::vector<NodeId>& nodes) {
        EXPECT_EQ(readTrace(path).run->runningNodes, nodes);
        EXPECT_EQ(collected.run->runningNodes, nodes);
    };
    const std::vector<NodeId> begun{NodeId(1), NodeId(0)};
    for (const auto& sink : sinks) sink->setRun({});
    for (const auto& sink : sinks) sink->beginKernel(begun);
    expectRunning(begun);
    for (const auto& sink : sinks) sink->add(KernelEvent{.nodes = begun});
    expectRunning({});
    for (const auto& sink : sinks) sink->beginKernel(begun);
    for (const auto& sink : sinks) sink->setRun({.outcome = Outcome::Crashed});
    expectRunning(begun);
    for (const auto& sink : sinks) sink->setRun({.outcome = Outcome::Failed, .runningNodes = {NodeId(2)}});
    expectRunning({NodeId(2)});
    for (const auto& sink : sinks) sink->setRun({.outcome = Outcome::Finished});
    expectRunning({});
}

TEST(Trace, FindsOnlyValuesOfTheMainBlock) {
    const Trace trace = sampleTrace();
    EXPECT_EQ(findValue(trace, ValueId(0)), trace.values.data());
    EXPECT_EQ(findValue(trace, trace.values[1].value), nullptr);
}

TEST(Trace, ANodeHasTheWorstVerdictOfItsRegions) {
    Trace trace = sampleTrace();
    trace.judgements.push_back({.verdict = Verdict::Ok, .region = {NodeId(1), NodeId(2)}});
    const std::vector<std::optional<Verdict>> expected{Verdict::Fault, Verdict::Fault, Verdict::Ok, std::nullopt};
    EXPECT_EQ(nodeVerdicts(trace), expected);
}

TEST(Trace, AKernelOfTheFirstPassLeadsBackToItsSourceLine) {
    const Provenance provenance = provenanceWithKernels(sampleTrace());
    ASSERT_EQ(provenance.recordCount(), 4U);
    EXPECT_EQ(provenance.text(provenance.record(4).layer), "kernel");
    EXPECT_EQ(provenance.text(provenance.record(4).api), "fused");
    EXPECT_EQ(provenance.record(4).parents, std::vector<DebugId>{3});
    EXPECT_EQ(provenance.location(provenance.origin(4).userFrame).line, 40U);
}

}  // namespace
}  // namespace opscope::test
