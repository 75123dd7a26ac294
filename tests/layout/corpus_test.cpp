#include <gtest/gtest.h>

#include <opscope/load/model.h>

#include "layout/sketch.h"
#include "support/paths.h"

namespace opscope::test {
namespace {

TEST(Layout, RealModelsAreSoundAndHaveABoxForEveryNode) {
    SKIP_WITHOUT_CORPUS();
    for (const std::string name :
         {"resnet18-dynamo", "unet", "bert-dynamic", "llama", "control-flow", "cnn-int8-qdq"}) {
        SCOPED_TRACE(name);
        const Model model = openModel(corpusPath("models/" + name + "/model.onnx"));
        const GraphTypes types = inferTypes(*model.graph);
        const Hierarchy hierarchy(*model.graph);
        for (const LayoutOptions& options : {LayoutOptions{}, {.flat = true, .direction = Direction::Right}}) {
            const Layout layout =
                layOut(*model.graph, types, hierarchy, OpenGroups(hierarchy.groups().size(), true), options);
            expectSound(layOut(*model.graph, types, hierarchy, hierarchy.defaultOpen(), options));
            expectSound(layout);
            EXPECT_EQ(countOf(layout, BoxKind::ClosedGroup), 0U);
            for (const BoxId box : layout.nodeBoxes) ASSERT_TRUE(box);
        }
    }
}

}  // namespace
}  // namespace opscope::test
