#include <nlohmann/json.hpp>

#include <opscope/base/file.h>
#include <opscope/runtime/worker_protocol.h>
#include <opscope/trace/trace_file.h>

namespace opscope::worker_protocol {
namespace {

using Json = nlohmann::json;

constexpr char kContainerMark = '*';

/// A container is a marked weight of its kind, element type and length, and its members follow it.
void addDatum(Graph& holder, const std::string& name, const Datum& datum) {
    if (datum.tensor) {
        holder.addWeight(Graph::kMain, name, datum.tensor);
        return;
    }
    const Ints facts{static_cast<int>(datum.kind), static_cast<int>(datum.itemElement), std::ssize(datum.items)};
    holder.addWeight(Graph::kMain, name + kContainerMark, Tensor::fromInts(ElementType::Int64, {3}, facts));
    for (const Datum& item : datum.items) addDatum(holder, name, item);
}

Datum takeDatum(const Graph& holder, std::size_t& next) {
    const Value& stored = holder.values.at(next++);
    if (!stored.name.ends_with(kContainerMark)) return stored.weight.load();
    const Ints facts = stored.weight.load().toInts();
    std::vector<Datum> items(facts.at(2));
    for (Datum& item : items) item = takeDatum(holder, next);
    return Datum::container(static_cast<TypeKind>(facts[0]), std::move(items), static_cast<ElementType>(facts[1]));
}

}  // namespace

/// CBOR, unlike JSON text, carries paths that are not UTF-8.
std::string encodeRequest(const Model& model, const RunOptions& options, const std::string& inputs,
                          const std::string& trace) {
    Json request{{"model", model.path},
                 {"inputs", inputs},
                 {"trace", trace},
                 {"backend", options.backend},
                 {"threads", options.threads},
                 {"record", options.record},
                 {"repeats", options.repeats},
                 {"seed", options.seed},
                 {"observe", Json::array()},
                 {"options", Json::array()},
                 {"nodes", model.graph->nodes.size()},
                 {"values", model.graph->values.size()},
                 {"records", model.graph->provenance.recordCount()}};
    for (const ValueId value : options.observe) request["observe"].push_back(value.index());
    for (const Property& option : options.backendOptions)
        request["options"].push_back(Json::array({option.key, option.value}));
    std::string bytes;
    Json::to_cbor(request, bytes);
    return bytes;
}

RunOptions decodeOptions(const Json& request) {
    RunOptions options{.backend = request.at("backend"),
                       .threads = request.at("threads"),
                       .record = request.at("record"),
                       .repeats = request.at("repeats"),
                       .seed = request.at("seed")};
    for (const Json& value : request.at("observe")) options.observe.emplace_back(value.get<std::size_t>());
    for (const Json& option : request.at("options")) options.backendOptions.push_back({option.at(0), option.at(1)});
    return options;
}

/// The inputs travel as a trace of a graph that has nothing else, numbered as in the model.
void saveInputs(const Feeds& feeds, const std::string& path) {
    Graph holder;
    for (const auto& [value, datum] : feeds) addDatum(holder, std::to_string(value.index()), datum);
    holder.seal();
    saveTrace({std::make_shared<const Graph>(std::move(holder))}, path);
}

Feeds loadInputs(const std::string& path) {
    Feeds feeds;
    const Trace holder = readTrace(path);
    for (std::size_t next = 0; next < holder.graph->values.size();) {
        const ValueId input(std::stoul(holder.graph->values[next].name));
        feeds.emplace_back(input, takeDatum(*holder.graph, next));
    }
    return feeds;
}

void writeCbor(const std::string& path, const Json& message) {
    std::string bytes;
    Json::to_cbor(message, bytes);
    writeFile(path, bytes);
}

}  // namespace opscope::worker_protocol
