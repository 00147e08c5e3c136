#include "formats_support.h"
#include "sampan/formats/model_files.h"

namespace sampan::test {
namespace {

using testing::ElementsAre;

template <class Number>
std::string raw(std::initializer_list<Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(Number)};
}

std::string record(DType dtype, const Ints& shape, const std::string& elements,
                   const std::string& lod = raw<uint64_t>({0})) {
  const std::string desc = tensor_message(dtype, shape);
  return raw({0}) + lod + raw({0, static_cast<int>(desc.size())}) + desc + elements;
}

VarDesc weight(const std::string& name, DType dtype, const Ints& shape) {
  return {name, VarKind::kDenseTensor, TensorDesc{dtype, shape}, true};
}

Program program_of(const NamedList<VarDesc>& vars) { return {.blocks = {{.vars = vars}}}; }

template <class Number>
std::vector<Number> elements(const Tensor& tensor) {
  return {tensor.as<Number>(), tensor.as<Number>() + tensor.count()};
}

class WeightsFile : public testing::Test {
 protected:
  Weights parse(std::string_view bytes) const { return parse_weights(program_, bytes); }

  const Program program_ =
      program_of({weight("w_2", DType::kInt64, {}), weight("w_10", DType::kFloat32, {-1, 2}),
                  weight("empty", DType::kFloat32, {0})});
  const std::string first_ = record(DType::kFloat32, {0}, "");
  // With one level of LoD, whose offsets are 0 and 1.
  const std::string second_ =
      record(DType::kFloat32, {1, 2}, raw({1.5f, -2.f}), raw<uint64_t>({1, 16, 0, 1}));
  const std::string third_ = record(DType::kInt64, {}, raw<int64_t>({7}));
  const std::string all_ = first_ + second_ + third_;
};

TEST_F(WeightsFile, HoldsRecordsInTheOrderOfNames) {
  const Weights weights = parse(all_);
  EXPECT_THAT(weights.at("empty").shape(), ElementsAre(0));
  EXPECT_THAT(weights.at("w_10").shape(), ElementsAre(1, 2));
  EXPECT_THAT(elements<float>(weights.at("w_10")), ElementsAre(1.5f, -2.f));
  EXPECT_THAT(elements<int64_t>(weights.at("w_2")), ElementsAre(7));
}

TEST_F(WeightsFile, OfAnotherModelIsRefused) {
  EXPECT_THAT(
      [&] { parse(first_ + third_); },
      fails_with("'w_10': the program declares float32 [-1,2], but the record at byte 24 holds int64 []"));
  EXPECT_THAT([&] { parse(first_ + record(DType::kFloat32, {1, 3}, "")); },
              fails_with("holds float32 [1,3]"));
  EXPECT_THAT([&] { parse(first_); }, fails_with("needs 3 tensors, but the file ends at byte 24 after 1"));
  EXPECT_THAT([&] { parse(all_ + "abc"); }, fails_with("3 bytes are left over after the last weight, 'w_2'"));
}

TEST_F(WeightsFile, IsMeasuredBeforeAnythingIsAllocated) {
  const auto with_rows = [&](int64_t rows) {
    return [=, this] { parse(first_ + record(DType::kFloat32, {rows, 2}, "")); };
  };
  EXPECT_THAT(with_rows(int64_t{1} << 57),
              fails_with("'w_10': truncated: 1152921504606846976 bytes are needed"));
  EXPECT_THAT(with_rows(int64_t{1} << 62), fails_with("too large"));
  EXPECT_THAT(with_rows(-1), fails_with("negative size"));
  EXPECT_THAT([&] { parse(record(DType::kFloat32, {0}, "", raw({1, 0, -1, -1}))); }, fails_with("truncated"));
}

TEST_F(WeightsFile, IsRefusedAtEveryTruncation) {
  expect_every_truncation_to_fail(all_, [&](std::string_view bytes) { parse(bytes); });
}

TEST_F(WeightsFile, SurvivesChangedBytes) {
  expect_changed_bytes_to_be_survived(all_, kBinaryDamage, [&](std::string_view bytes) { parse(bytes); });
}

TEST_F(WeightsFile, IsNotNeededWithoutPersistableVariables) {
  EXPECT_TRUE(parse_weights(program_of({}), "").empty());
  EXPECT_TRUE(read_weights(program_of({}), "no such file").empty());
}

TEST_F(WeightsFile, CannotHoldAVocabulary) {
  const Program program = program_of({{"words", VarKind::kVocab, TensorDesc{}, true}});
  EXPECT_THAT([&] { parse_weights(program, all_); }, fails_with("another kind", ErrorKind::kUnimplemented));
}

}  // namespace
}  // namespace sampan::test
