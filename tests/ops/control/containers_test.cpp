#include <cmath>

#include "support/single_op.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

Datum sequenceOf(const std::vector<Datum>& members) {
    return Op{"SequenceConstruct"}.runBounded(members);
}

Tensor joined(const Datum& sequence) {
    return Op{"ConcatFromSequence", {{"axis", 0}}}.run({sequence});
}

TEST(Sequence, InsertsReadsAndErasesByPosition) {
    Datum sequence = Op{"SequenceEmpty", {{"dtype", 7}}}.runAll({})[0];
    EXPECT_EQ(errorOf([&] { Op{"SequenceErase"}.runAll({sequence}); }).cause, "the sequence is empty");
    EXPECT_TRUE(contains(errorOf([&] { Op{"SequenceInsert"}.runAll({sequence, iota({1})}); }).cause, "must be int64"));
    sequence = Op{"SequenceInsert"}.runAll({sequence, i64({1})})[0];
    sequence = Op{"SequenceInsert"}.runAll({sequence, i64({2, 3})})[0];
    sequence = Op{"SequenceInsert"}.runAll({sequence, i64({4}), i64({}, {-1})})[0];
    EXPECT_TRUE(same(joined(sequence), i64({1, 4, 2, 3})));
    EXPECT_TRUE(same(Op{"SequenceLength"}.run({sequence}), i64({}, {3})));
    EXPECT_TRUE(same(Op{"SequenceAt"}.run({sequence, i64({}, {-1})}), i64({2, 3})));
    EXPECT_TRUE(same(joined(Op{"SequenceErase"}.runAll({sequence})[0]), i64({1, 4})));
    EXPECT_EQ(errorOf([&] { Op{"SequenceAt"}.run({sequence, i64({}, {3})}); }).remedy, "use a position from -3 to 2");
}

TEST(Sequence, SplitsAndJoins) {
    const Datum columns = Op{"SplitToSequence", {{"axis", 1}, {"keepdims", 0}}}.runAll({iota({2, 3})})[0];
    EXPECT_TRUE(same(joined(columns), f32({6}, {0, 3, 1, 4, 2, 5})));
    EXPECT_TRUE(same(Op{"ConcatFromSequence", {{"axis", -1}, {"new_axis", 1}}}.run({columns}), iota({2, 3})));
    EXPECT_TRUE(same(Op{"SplitToSequence"}.runAll({iota({5}), i64({}, {2})})[0].items.at(2).tensor, f32({1}, {4})));
    EXPECT_TRUE(same(joined(Op{"SplitToSequence"}.runAll({iota({3}), i64({1, 0, 2})})[0]), iota({3})));
    EXPECT_EQ(Op{"SplitToSequence"}.infer({typed("6,n"), known(i64({}, {2}))}), "sequence<float32[2, n]>");
    EXPECT_TRUE(contains(errorOf([] { Op{"SplitToSequence"}.runAll({iota({3}), i64({2, 2})}); }).cause, "not split"));
    EXPECT_TRUE(contains(errorOf([] { joined(sequenceOf({iota({1, 2}), iota({1, 3})})); }).cause, "cannot be joined"));
}

TEST(Sequence, BoundsTravelWithTheMembers) {
    Datum rough = iota({2});
    rough.bound = tensorOf(ElementType::Float64, {2}, {0.5, 0.25});
    const Datum sequence = sequenceOf({iota({1}), rough});
    EXPECT_TRUE(same(Op{"ConcatFromSequence", {{"axis", 0}}}.runBounded({sequence}).bound,
                     tensorOf(ElementType::Float64, {3}, {0, 0.5, 0.25})));
    EXPECT_EQ(Op{"SplitToSequence"}.runBounded({rough}).items.at(1).bound.get(0), 0.25);
    EXPECT_FALSE(Op{"SequenceLength"}.runBounded({sequence}).bound);

    Datum size = i64({}, {1});
    size.bound = Tensor::filled(ElementType::Float64, {}, 1);
    const Datum doubtful = Op{"SplitToSequence"}.runBounded({iota({2}), size});
    EXPECT_TRUE(std::isinf(Op{"SequenceLength"}.runBounded({doubtful}).bound.get(0)));
}

TEST(Optional, HoldsOneValueOrNone) {
    const Datum full = Op{"Optional"}.runAll({iota({2})})[0];
    const Datum empty = Op{"Optional", {{"type", Type::unranked(ElementType::Float32)}}}.runAll({})[0];
    EXPECT_EQ(Op{"OptionalHasElement"}.run({full}).getInt(0), 1);
    EXPECT_EQ(Op{"OptionalHasElement"}.run({iota({2})}).getInt(0), 1);
    EXPECT_EQ(Op{"OptionalHasElement"}.run({empty}).getInt(0), 0);
    EXPECT_EQ(Op{"OptionalHasElement"}.run({}).getInt(0), 0);
    EXPECT_TRUE(same(Op{"OptionalGetElement"}.run({full}), iota({2})));
    EXPECT_FALSE(Op{"OptionalGetElement"}.runBounded({iota({2})}).bound);
    EXPECT_EQ(errorOf([&] { Op{"OptionalGetElement"}.run({empty}); }).cause, "the optional is empty");
}

}  // namespace
}  // namespace opscope::test
