#include "trace/sample_trace.h"

#include <bit>
#include <limits>

#include "support/tensors.h"

namespace opscope::test {
namespace {

using namespace std::string_literals;

constexpr ElementType kFloat = ElementType::Float32;

Annotations notes(const std::string& tag) {
    return {tag + " doc", {{"key", tag}, {"key", "again"}}, "\xfa\x01\x00"s};
}

DebugId addProvenance(Provenance& p) {
    const StackId outer = p.pushFrame(0, {"main", "nowhere/train.py", 40, "net(x)"});
    const StackId inner = p.pushFrame(outer, {"forward", "nowhere/net.py", 7});
    const DebugId first = p.add({.layer = p.intern("pytorch"), .stack = inner});
    const DebugId second = p.add({.layer = p.intern("pytorch"), .stack = outer});
    p.excerpts().push_back({"nowhere/net.py", 6, {"def forward(x):", "    return x \xff", ""}});
    return p.add({p.intern("onnx"),
                  p.intern("op"),
                  p.intern("aten.mul"),
                  p.intern("mul"),
                  p.childScope(p.childScope(0, "layer1", "Block"), "conv"),
                  inner,
                  true,
                  {second, first},
                  {p.intern("x"), 0},
                  {p.intern("y")},
                  {{"epsilon", 1e-7}},
                  {{"fused", true}}});
}

Attributes everyKind(BlockId block) {
    const Type map{.kind = TypeKind::Map, .element = ElementType::Int64, .items = {Type::unranked(kFloat)}};
    return {{"none", Attribute()},
            {"bool", true},
            {"int", std::numeric_limits<std::int64_t>::min()},
            {"float", -0.0},
            {"nan", std::numeric_limits<double>::quiet_NaN()},
            {"string", "\xc3\x28\0z"s},
            {"ints", Ints{-1, 1LL << 40}},
            {"no ints", Ints{}},
            {"floats", Floats{1e-300, -2}},
            {"strings", Strings{"", "b"}},
            {"tensor", iota({100})},
            {"type", Type::tuple({Type::token(), Type::optional(Type::sequence(Type::tensor(kFloat, {}))), map})},
            {"block", block},
            {"list", Attribute::list({i64({1, 2}), Attribute::list({"deep"})})},
            {"dictionary", Attribute::dictionary({{"z", 1}, {"a", Ints{2}}})}};
}

Graph sampleGraph() {
    Graph g;
    g.info = {"onnx", "maker", "2.1", "org.example", -7, 10, {{"", 18}, {"custom", 2}}, notes("model")};
    g.main().name = "main";
    g.main().annotations = notes("block");
    const DebugId debug = addProvenance(g.provenance);
    const Dim n = Dim::symbol("n");
    const ValueId x =
        g.addInput(Graph::kMain, "x\0\xff\n"s,
                   Type::tensor(kFloat, {n, 0, Dim(), n * 12 + 1, Dim::symbol("a+b"), floorDiv(n + 1, 2)}));
    g[x].debug = 1;
    g[x].annotations = notes("value");
    const ValueId w = g.addWeight(Graph::kMain, "w", iota({10, 10}));
    g.addWeight(Graph::kMain, "words", Tensor::fromStrings({3}, {"", "a\0b"s, std::string(300, 'x')}));
    g.addWeight(Graph::kMain, "word", Tensor::fromStrings({}, {"\xfe"}));
    g.addWeight(Graph::kMain, "narrow", tensorOf(ElementType::Int4, {3}, {-8, 0, 7}));
    g.addWeight(Graph::kMain, "empty", Tensor(ElementType::BFloat16, {2, 0}));
    g.addWeight(Graph::kMain, "lost", LazyTensor::unavailable(kFloat, {1000}, {"gone", "w.bin", "fetch it"}, 99));
    g[g.addInput(Graph::kMain, "default", Type::fixed(kFloat, Shape{1}))].weight = f32({1}, {4});

    const BlockId branch = g.addBlock("branch");
    g[branch].outputs = {g.addValue(branch, "")};
    const ValueId y = g.addValue(Graph::kMain, "y");
    const ValueId z = g.addValue(Graph::kMain, "y");
    g.addNode({.domain = "custom", .op = "Twice", .overload = "v2", .version = 2, .inputs = {y}, .outputs = {z}});
    g.addNode(
        {"\x80name", "custom", "Mystery", "", 2, {x, {}, w}, {{}, y}, everyKind(branch), {}, debug, notes("node")});
    g.addNode({.op = "Neg", .version = 18, .inputs = {w}, .outputs = g[branch].outputs, .block = branch});
    g.main().outputs = {z, z, x};

    const BlockId body = g.addBlock();
    const ValueId argument = g.addInput(body, "argument", {});
    g[body].outputs = {g.addValue(body, "result")};
    g.addNode({.op = "Elu",
               .inputs = {argument},
               .outputs = g[body].outputs,
               .attributes = {{"alpha", Attribute::reference("slope")}},
               .block = body});
    g.functions.push_back({"custom", "Twice", "v2", body, {{"slope", 0.5}, {"needed", Attribute()}}, {{"", 26}}});
    g.seal();
    return g;
}

#define SAME(field) EXPECT_EQ(a.field, b.field)
#define ALIKE(field) check(a.field, b.field)

/// A struct, so that its overloads can call each other in any order.
struct Comparison {
    template <class T>
    static void check(const std::vector<T>& a, const std::vector<T>& b) {
        ASSERT_EQ(a.size(), b.size());
        for (std::size_t i = 0; i < a.size(); ++i) check(a[i], b[i]);
    }

    static void check(const Diagnostic& a, const Diagnostic& b) {
        EXPECT_EQ(toString(a), toString(b));
        SAME(node);
    }

    static void check(const LazyTensor& a, const LazyTensor& b) {
        ASSERT_EQ(static_cast<bool>(a), static_cast<bool>(b));
        if (!a) return;
        SAME(type());
        SAME(shape());
        SAME(hash());
        ASSERT_EQ(a.whyUnavailable().has_value(), b.whyUnavailable().has_value());
        if (a.whyUnavailable()) return check(*a.whyUnavailable(), *b.whyUnavailable());
        EXPECT_EQ(contentHash(a.load()), contentHash(b.load()));
    }

    static void check(const Attribute& a, const Attribute& b) {
        ASSERT_EQ(a.kind(), b.kind());
        EXPECT_EQ(toString(a), toString(b));
        if (a.kind() == AttributeKind::Tensor) ALIKE(asTensor());
        if (a.kind() == AttributeKind::List) ALIKE(asList());
        if (a.kind() == AttributeKind::Dictionary) ALIKE(asDictionary());
        EXPECT_TRUE(a.kind() != AttributeKind::Type || a.asType() == b.asType());
        EXPECT_TRUE(a.kind() != AttributeKind::Float ||
                    std::bit_cast<std::uint64_t>(a.asFloat()) == std::bit_cast<std::uint64_t>(b.asFloat()));
    }

    static void check(const Attributes& a, const Attributes& b) {
        ASSERT_EQ(a.size(), b.size());
        for (std::size_t i = 0; i < a.size(); ++i) {
            SAME(begin()[i].name);
            ALIKE(begin()[i].value);
        }
    }

    static void check(const Annotations& a, const Annotations& b) {
        SAME(doc);
        SAME(properties);
        SAME(unknownFields);
    }

    static void check(const Opset& a, const Opset& b) {
        SAME(domain);
        SAME(version);
    }

    static void check(const Node& a, const Node& b) {
        SAME(name);
        SAME(domain);
        SAME(op);
        SAME(overload);
        SAME(version);
        SAME(inputs);
        SAME(outputs);
        SAME(block);
        SAME(debug);
        SAME(captures);
        ALIKE(attributes);
        ALIKE(annotations);
    }

    static void check(const Value& a, const Value& b) {
        SAME(name);
        SAME(declared);
        SAME(block);
        SAME(debug);
        SAME(producer);
        SAME(consumers);
        ALIKE(weight);
        ALIKE(annotations);
    }

    static void check(const Block& a, const Block& b) {
        SAME(name);
        SAME(inputs);
        SAME(outputs);
        SAME(nodes);
        SAME(owner);
        ALIKE(annotations);
    }

    static void check(const Function& a, const Function& b) {
        SAME(domain);
        SAME(name);
        SAME(overload);
        SAME(body);
        ALIKE(parameters);
        ALIKE(opsets);
    }

    static void check(const ModelInfo& a, const ModelInfo& b) {
        SAME(format);
        SAME(producer);
        SAME(producerVersion);
        SAME(domain);
        SAME(modelVersion);
        SAME(irVersion);
        ALIKE(opsets);
        ALIKE(annotations);
    }

    static void check(const DebugRecord& a, const DebugRecord& b) {
        SAME(layer);
        SAME(category);
        SAME(api);
        SAME(name);
        SAME(scope);
        SAME(stack);
        SAME(inferred);
        SAME(parents);
        SAME(inputs);
        SAME(outputs);
        ALIKE(attributes);
        ALIKE(values);
    }

    static void check(const SourceExcerpt& a, const SourceExcerpt& b) {
        SAME(file);
        SAME(firstLine);
        SAME(lines);
    }

    static void check(const RunInfo& a, const RunInfo& b) {
        SAME(backend);
        SAME(backendVersion);
        SAME(options);
        SAME(threads);
        SAME(seed);
        SAME(fallbackNodes);
        SAME(foldedNodes);
        SAME(passNs);
        SAME(outcome);
        SAME(runningNodes);
        ALIKE(failure);
    }

    static void check(const KernelStep& a, const KernelStep& b) {
        SAME(name);
        SAME(durationNs);
    }

    static void check(const KernelEvent& a, const KernelEvent& b) {
        SAME(name);
        SAME(backend);
        SAME(nodes);
        SAME(instance);
        SAME(pass);
        SAME(startNs);
        SAME(durationNs);
        ALIKE(steps);
    }

    static void check(const Statistics& a, const Statistics& b) {
        SAME(minimum);
        SAME(maximum);
        SAME(mean);
        SAME(deviation);
        SAME(zeros);
        SAME(nans);
        SAME(positiveInfinities);
        SAME(negativeInfinities);
    }

    static void check(const ObservedValue& a, const ObservedValue& b) {
        SAME(value);
        SAME(instance);
        SAME(producer);
        SAME(type);
        SAME(shape);
        ALIKE(statistics);
        ALIKE(data);
    }

    static void check(const AllocationEvent& a, const AllocationEvent& b) {
        SAME(kind);
        SAME(value);
        SAME(bytes);
        SAME(timeNs);
        SAME(byBackend);
    }

    static void check(const Judgement& a, const Judgement& b) {
        SAME(value);
        SAME(instance);
        SAME(verdict);
        SAME(region);
        SAME(localError);
        SAME(accumulatedError);
        SAME(boundRatio);
        SAME(worstIndex);
        SAME(worstActual);
        SAME(worstExpected);
        SAME(elements);
        SAME(wrongElements);
        SAME(note);
    }

    static void check(const Graph& a, const Graph& b) {
        ALIKE(info);
        ALIKE(nodes);
        ALIKE(values);
        ALIKE(blocks);
        ALIKE(functions);
        ALIKE(provenance);
    }

    static void check(const Provenance& a, const Provenance& b) {
        ASSERT_EQ(a.stringCount(), b.stringCount());
        ASSERT_EQ(a.frameCount(), b.frameCount());
        ASSERT_EQ(a.scopeCount(), b.scopeCount());
        ASSERT_EQ(a.recordCount(), b.recordCount());
        for (StringId id = 0; id < a.stringCount(); ++id) SAME(text(id));
        for (StackId id = 0; id < a.frameCount(); ++id) SAME(frame(id));
        for (ScopeId id = 0; id < a.scopeCount(); ++id) {
            SAME(scopePath(id));
            SAME(scope(id).kind);
        }
        for (DebugId id = 1; id <= a.recordCount(); ++id) ALIKE(record(id));
        ALIKE(excerpts());
    }
};

}  // namespace

Trace sampleTrace() {
    const NodeId first(0);
    const NodeId second(1);
    const ValueId y(9);
    const Instance trip{{second, 3}};
    Trace trace{.graph = std::make_shared<const Graph>(sampleGraph())};
    const Diagnostic failure{"it crashed", "here", "retry", {"one", "two"}, 0};
    trace.run = {"fast",   "1.2",    {{"isa", "avx2"}}, 2,       ~0ULL,  {first},
                 {second}, {50, 40}, Outcome::Crashed,  failure, {first}};
    trace.values = {{ValueId(0), {}, Producer::Input, kFloat, {2, 50}, {0, 99, 49.5, 28.9, 1, 2, 3, 4}, iota({2, 50})},
                    {y, trip, Producer::Backend, ElementType::Float16, {7}, {.minimum = -1}}};
    trace.kernels = {{"fused", "fast", {second, first}, trip, 0, 10, 20, {{"pack", 5}}}, {.name = "again", .pass = 1}};
    trace.allocations = {{AllocationKind::Reorder, y, 4096, 11, true}, {AllocationKind::Scratch, {}, -64, 12}};
    trace.judgements = {{y, trip, Verdict::Fault, {second, first}, 0.5, 0.25, 1e6, {6}, 1.5, -2.5, 7, 3, "note"}};
    return trace;
}

void expectSameTrace(const Trace& actual, const Trace& expected) {
    Comparison::check(*actual.graph, *expected.graph);
    ASSERT_EQ(actual.run.has_value(), expected.run.has_value());
    if (actual.run) Comparison::check(*actual.run, *expected.run);
    Comparison::check(actual.values, expected.values);
    Comparison::check(actual.kernels, expected.kernels);
    Comparison::check(actual.allocations, expected.allocations);
    Comparison::check(actual.judgements, expected.judgements);
    EXPECT_EQ(actual.cutShort, expected.cutShort);
}

}  // namespace opscope::test
