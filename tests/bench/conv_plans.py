"""Times every plan that the planner weighs for ResNet-50's layers, and the whole model on xsmm and ONNX Runtime.

    conv_plans.py BUILD MODELS [NAME]

MODELS holds resnet50/model.onnx, or NAME/model.onnx. The exit status is 1 if the chosen plans total 15% more than the
best ones, or if xsmm takes more than 1.5 times ONNX Runtime's time.
"""

import itertools
import json
import sys
from pathlib import Path

import onnx
from measuring import output_of

MOST_EXCESS = 0.15
MOST_RATIO = 1.5
REPEATS = 9


def distinct_layers(path):
    """The parameters of each different Conv, as JSON. Padding must be explicit."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(path, load_external_data=False)).graph
    shapes = {
        v.name: [d.dim_value or 1 for d in v.type.tensor_type.shape.dim] for v in (*graph.input, *graph.value_info)
    }
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    layers = {}
    for node in (node for node in graph.node if node.op_type == "Conv"):
        given = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        (batch, _, *field), (outputs, inputs, *kernel) = (shapes[name] for name in node.input[:2])
        rank, groups = len(field), given.get("group", 1)
        pads = given.get("pads", [0] * 2 * rank)
        params = {
            "batchSize": batch,
            "numConvGroups": groups,
            "inputChannelsPerConvGroup": inputs,
            "outputChannelsPerConvGroup": outputs // groups,
            "inputFieldShape": field,
            "kernelShape": kernel,
            "inputTransform": {"paddingLower": pads[:rank], "paddingUpper": pads[rank:]},
            "kernelTransform": {"dilation": given.get("dilations", [1] * rank)},
            "outputTransform": {"stride": given.get("strides", [1] * rank)},
        }
        layers[json.dumps(params)] = None
    return list(layers)


def excess_of_chosen_plans(build, model):
    printed = output_of(build / "tests/opscope-bench-conv-plans", *distinct_layers(model))
    lines = (line.split("\t") for line in printed.splitlines())
    chosen_total = best_total = 0
    print(f"{'Layer':<56}{'Chosen':<22}{'Est. ms':>8}{'ms':>7}{'GFLOP/s':>9}  {'Best':<22}{'ms':>7}")
    for (_, layer, products), group in itertools.groupby(lines, key=lambda fields: fields[:3]):
        plans = [(plan, float(estimate) / 1e6, float(ns) / 1e6) for *_, plan, estimate, ns in group]
        (chosen, estimate, ms), (best, _, best_ms) = plans[0], min(plans, key=lambda plan: plan[2])
        speed = 2 * float(products) / ms / 1e6
        print(f"{layer:<56}{chosen:<22}{estimate:8.2f}{ms:7.2f}{speed:9.0f}  {best:<22}{best_ms:7.2f}")
        chosen_total += ms
        best_total += best_ms
    excess = chosen_total / best_total - 1
    print(f"Chosen plans take {chosen_total:.1f} ms and the best {best_total:.1f} ms: {excess:.1%} more", flush=True)
    return excess


def median_ms(build, model, threads, *backend):
    options = ["--inputs", model.with_name("inputs.npz"), "--threads", str(threads), "--repeat", str(REPEATS), "--json"]
    return json.loads(output_of(build / "bin/opscope", "run", model, *options, "--backend", *backend))["median_ms"]


def main():
    build, model = Path(sys.argv[1]), Path(sys.argv[2], (*sys.argv[3:], "resnet50")[0], "model.onnx")
    misses = []
    if excess_of_chosen_plans(build, model) > MOST_EXCESS:
        misses.append(f"the chosen plans are more than {MOST_EXCESS:.0%} slower than the best")
    if (build / "lib/opscope/onnxruntime.so").exists():
        for threads in (1, 2):
            ours = median_ms(build, model, threads, "xsmm")
            theirs = median_ms(build, model, threads, "onnxruntime", "--backend-option", "profile=off")
            print(f"Threads {threads}: xsmm {ours:.1f} ms, ONNX Runtime {theirs:.1f} ms, ratio {ours / theirs:.2f}")
            if ours > MOST_RATIO * theirs:
                misses.append(f"with --threads {threads}, xsmm takes more than {MOST_RATIO} times ONNX Runtime's time")
    else:
        print("Skipped ONNX Runtime: its plugin is not built.")
    if misses:
        sys.exit("\n".join(misses))


if __name__ == "__main__":
    main()
