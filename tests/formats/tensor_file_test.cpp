#include <opscope/base/file.h>
#include <opscope/formats/tensor_file.h>

#include "support/paths.h"
#include "support/tensors.h"

namespace opscope::test {
namespace {

using namespace std::string_literals;

class TensorFile : public ::testing::Test {
protected:
    Tensor readNpy(const std::string& type, const std::string& order, const std::string& shape,
                   const std::string& data) const {
        const std::string header =
            "{'descr': " + type + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
        writeFile(path, "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data);
        return readTensorFile(path).at(0).tensor.load();
    }

    TemporaryFolder folder;
    std::string path = folder.file("data");
};

TEST_F(TensorFile, ReadsFortranOrderAndBigEndian) {
    EXPECT_TRUE(same(readNpy("'>i2'", "True", "(2, 3)", "\0\1\0\4\0\2\0\5\0\3\1\0"s),
                     tensorOf(ElementType::Int16, {2, 3}, {1, 2, 3, 4, 5, 256})));
    EXPECT_TRUE(same(readNpy("'>f4'", "False", "()", "\x3f\xc0\0\0"s), f32({}, {1.5})));
}

TEST_F(TensorFile, RefusesPicklesRecordsAndShortData) {
    EXPECT_TRUE(contains(errorOf([&] { readNpy("'|O'", "False", "(1,)", "\x80\x04"); }).cause, "pickled"));
    EXPECT_TRUE(contains(errorOf([&] { readNpy("[('a', '<f4')]", "False", "(1,)", "abcd"); }).cause, "named fields"));
    const Diagnostic why = errorOf([&] { readNpy("'<f4'", "False", "(100000, 100000)", "abcd"); });
    EXPECT_TRUE(contains(why.cause, "cut short"));
    EXPECT_EQ(why.place, path);
}

// Written by NumPy: savez_compressed(file, grid=asfortranarray(arange(6, dtype=">f8").reshape(2, 3)), words=["é",
// "ab"]).
TEST_F(TensorFile, ReadsACompressedArchive) {
    const std::vector<NamedTensor> tensors = readTensorFile(sourcePath("tests/formats/compressed.npz"));
    ASSERT_EQ(tensors.size(), 2U);
    EXPECT_EQ(tensors[0].name, "grid");
    EXPECT_TRUE(same(tensors[0].tensor.load(), iota({2, 3}, ElementType::Float64)));
    EXPECT_EQ(tensors[1].tensor.load().strings()[0], "é");
}

TEST_F(TensorFile, WritesTheBytesThatNumPyDoes) {
    writeNpy(path, tensorOf(ElementType::UInt8, {2}, {7, 9}));
    std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }";
    header.resize(117, ' ');
    EXPECT_EQ(readFile(path), "\x93NUMPY\x01\x00\x76\x00"s + header + "\n\x07\x09");
}

TEST_F(TensorFile, AnArchiveWidensTypesAndKeepsNamesApart) {
    const std::vector<NamedTensor> tensors = {{"a", tensorOf(ElementType::BFloat16, {1}, {1.5})},
                                              {"a", tensorOf(ElementType::Int4, {2}, {-8, 7})},
                                              {"a_2", f32({0, 2}, {})},
                                              {"/x/y:0", Tensor::fromStrings({1}, {"né"})}};
    writeNpz(path, tensors);
    const std::vector<NamedTensor> read = readTensorFile(path);
    std::vector<std::string> names;
    for (const NamedTensor& tensor : read) names.push_back(tensor.name);
    ASSERT_EQ(names, (std::vector<std::string>{"a", "a_3", "a_2", "/x/y:0"}));
    EXPECT_TRUE(same(read[0].tensor.load(), f32({1}, {1.5})));
    EXPECT_TRUE(same(read[1].tensor.load(), tensorOf(ElementType::Int8, {2}, {-8, 7})));
    EXPECT_TRUE(same(read[2].tensor.load(), f32({0, 2}, {})));
    EXPECT_EQ(read[3].tensor.load().strings()[0], "né");
    // The first entry's time and date, at byte 10, are always noon on 1 January 1980.
    EXPECT_EQ(readFile(path).substr(10, 4), "\x00\x60\x21\x00"s);
}

TEST_F(TensorFile, AnEmptyArchiveIsValid) {
    writeNpz(path, {});
    EXPECT_TRUE(readTensorFile(path).empty());
}

TEST_F(TensorFile, AFailedWriteLeavesTheEarlierFile) {
    writeFile(path, "earlier");
    const std::vector<NamedTensor> tensors = {
        {"a", iota({4})}, {"b", LazyTensor::unavailable(ElementType::Float32, {1}, {.cause = "it is gone"})}};
    EXPECT_EQ(errorOf([&] { writeNpz(path, tensors); }).cause, "it is gone");
    EXPECT_EQ(readFile(path), "earlier");
}

TEST_F(TensorFile, NoticesADamagedOrTruncatedArchive) {
    writeNpz(path, std::vector<NamedTensor>{{"a", iota({1000})}});
    std::string bytes = readFile(path);
    bytes[2000] ^= 1;
    writeFile(path, bytes);
    EXPECT_TRUE(contains(errorOf([&] { readTensorFile(path).at(0).tensor.load(); }).cause, "damaged"));
    writeFile(path, bytes.substr(0, 2000));
    EXPECT_TRUE(contains(errorOf([&] { readTensorFile(path); }).cause, "cut short"));
}

}  // namespace
}  // namespace opscope::test
