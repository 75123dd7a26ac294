#include <cmath>

#include <opscope/builder/hlo_types.h>

#include "support/tensors.h"

namespace opscope::hlo {
namespace {

using enum PrimitiveType;
using test::contains;
using test::errorOf;

std::string fields(const Attribute& record) {
    std::string text;
    for (const auto& [name, value] : record.asDictionary()) text += name + "=" + toString(value) + " ";
    return text;
}

TEST(HloTypes, TheElementCountStartsAtOneAndCannotOverflow) {
    EXPECT_EQ(Type(F32).elementCount(), 1);
    EXPECT_EQ(Type(F32, {2, 3, 4}).elementCount(), 24);
    EXPECT_EQ(Type(F32, {2, 0}).elementCount(), 0);
    EXPECT_THROW(Type(F32, {1LL << 32, 1LL << 32}).elementCount(), Error);
    EXPECT_THROW(Type(F32, {kDynamic}).elementCount(), Error);
    EXPECT_THROW(Type(F32, {-1}).elementCount(), Error);
}

TEST(HloTypes, EveryElementTypeHasItsNumberNameAndSize) {
    struct Row {
        PrimitiveType type;
        int number;
        const char* name;
        std::size_t bytes;
    };
    for (const Row& row : std::vector<Row>{{PRED, 1, "bool", 1},
                                           {S8, 2, "int8", 1},
                                           {S16, 3, "int16", 2},
                                           {S32, 4, "int32", 4},
                                           {S64, 5, "int64", 8},
                                           {U8, 6, "uint8", 1},
                                           {U16, 7, "uint16", 2},
                                           {U32, 8, "uint32", 4},
                                           {U64, 9, "uint64", 8},
                                           {F16, 10, "float16", 2},
                                           {F32, 11, "float32", 4},
                                           {F64, 12, "float64", 8},
                                           {C64, 15, "complex64", 8},
                                           {BF16, 16, "bfloat16", 2},
                                           {C128, 18, "complex128", 16}}) {
        EXPECT_EQ(static_cast<int>(row.type), row.number);
        EXPECT_EQ(toString(toElementType(row.type)), row.name);
        EXPECT_EQ(toPrimitiveType(toElementType(row.type)), row.type);
        EXPECT_EQ(Type(row.type, {3}).byteSize(), 3 * row.bytes) << row.name;
    }
}

TEST(HloTypes, WhatIsNoElementIsAnError) {
    for (const auto& [type, number] :
         {std::pair{PRIMITIVE_TYPE_INVALID, 0}, {TUPLE, 13}, {OPAQUE_TYPE, 14}, {TOKEN, 17}}) {
        EXPECT_EQ(static_cast<int>(type), number);
        EXPECT_THROW(toElementType(type), Error);
        EXPECT_THROW(Type(type, {2}).graphType(), Error);
    }
    EXPECT_THROW(toPrimitiveType(ElementType::String), Error);
    const Type nested = Type::tuple({Type(F32, {kDynamic, 2}), Type::token(), Type::tuple({})});
    EXPECT_EQ(Type(nested.graphType()), nested);
}

TEST(HloAttributes, NumbersFitTheirTypes) {
    EXPECT_EQ(integerAttr(1LL << 40).asInt(), 1LL << 40);
    EXPECT_EQ(errorOf([] { integerAttr(1LL << 31, S32); }).cause, "int32 cannot hold 2147483648");
    EXPECT_EQ(floatAttr(0.1).asFloat(), 0.1F);
    EXPECT_EQ(floatAttr(0.1, F64).asFloat(), 0.1);
    EXPECT_THROW(floatAttr(1, S32), Error);
}

TEST(HloAttributes, ArraysKeepTheirValuesAndKind) {
    EXPECT_EQ(arrayAttr(Ints{4, -5}).asInts(), (Ints{4, -5}));
    EXPECT_EQ(arrayAttr(std::vector<bool>{false, true}).asInts(), (Ints{0, 1}));
    EXPECT_EQ(arrayAttr(Floats{0.5}).asFloats(), Floats{0.5});
    EXPECT_EQ(arrayAttr(Strings{"a", "b"}).asStrings(), (Strings{"a", "b"}));
}

TEST(HloAttributes, RecordsHaveTheSpecificationsFields) {
    EXPECT_EQ(fields(ChannelHandle{7, ChannelType::DeviceToHost}), "handle=7 type=2 ");
    EXPECT_EQ(fields(DotDimensionNumbers{{0}, {1}, {2}, {3}}),
              "lhs_batching_dimensions=[0] rhs_batching_dimensions=[1] lhs_contracting_dimensions=[2] "
              "rhs_contracting_dimensions=[3] ");
    EXPECT_EQ(fields(GatherDimensionNumbers{{0}, {1}, {2}, {3}, {4}, 5}),
              "offset_dims=[0] collapsed_slice_dims=[1] operand_batching_dims=[2] start_indices_batching_dims=[3] "
              "start_index_map=[4] index_vector_dim=5 ");
    EXPECT_EQ(fields(ScatterDimensionNumbers{{0}, {1}, {2}, {3}, {4}, 5}),
              "update_window_dims=[0] inserted_window_dims=[1] input_batching_dims=[2] "
              "scatter_indices_batching_dims=[3] scatter_dims_to_operand_dims=[4] index_vector_dim=5 ");
    EXPECT_EQ(fields(ConvDimensionNumbers{0, 1, {2}, 3, 4, {5}, 6, 7, {8}}),
              "input_batch_dimension=0 input_feature_dimension=1 input_spatial_dimensions=[2] "
              "kernel_input_feature_dimension=3 kernel_output_feature_dimension=4 kernel_spatial_dimensions=[5] "
              "output_batch_dimension=6 output_feature_dimension=7 output_spatial_dimensions=[8] ");
}

TEST(HloAttributes, ATensorOwnsItsElementsAndSurvivesCopying) {
    Tensor source = test::f32({2}, {1, 2});
    std::optional<TensorAttr> first(source);
    const TensorAttr copy = *first;
    first.reset();
    source.set(0, 9);
    EXPECT_TRUE(test::same(copy.tensor(), test::f32({2}, {1, 2})));
}

TEST(HloAttributes, ATensorTakesEveryElementOrOne) {
    EXPECT_EQ(TensorAttr({S8, {3}}, {-7}).tensor().toInts(), (Ints{-7, -7, -7}));
    EXPECT_EQ(TensorAttr::integers({S64, {2}}, {(1LL << 53) + 1, 2}).tensor().toInts(), (Ints{(1LL << 53) + 1, 2}));
    const TensorAttr complex({C64, {2}}, {1, 2});
    const float* parts = complex.tensor().as<float>().data();
    EXPECT_EQ(std::vector<float>(parts, parts + 4), (std::vector<float>{1, 2, 1, 2}));

    const Diagnostic why = errorOf([] { TensorAttr({F32, {2, 2}}, {1, 2, 3}); });
    EXPECT_TRUE(contains(why.place, "types_test.cpp:" + std::to_string(__LINE__ - 1)));
    EXPECT_EQ(why.cause, "float32[2, 2] takes 4 values, not 3");
    EXPECT_THROW(TensorAttr(U8, {256}), Error);
    EXPECT_THROW(TensorAttr(S32, {0.5}), Error);
    EXPECT_THROW(TensorAttr(S32, {std::nan("")}), Error);
}

}  // namespace
}  // namespace opscope::hlo
