#include "formats_support.h"
#include "sampan/formats/checks.h"
#include "sampan/formats/model_files.h"

namespace sampan::test {
namespace {

using testing::ElementsAre;
using namespace std::string_literals;

std::string block(int index, int parent, const std::string& body = "") {
  return field(1, field(1, index) + field(2, parent) + body);
}

std::string var(const std::string& name, const Ints& shape, DType dtype = DType::kFloat32) {
  const std::string type = field(1, VarKind::kDenseTensor) + field(3, field(1, tensor_message(dtype, shape)));
  return field(3, field(1, name) + field(2, type));
}

std::string persistable(const std::string& name, VarKind kind) {
  return field(3, field(1, name) + field(2, field(1, kind)) + field(3, true));
}

std::string op(const std::string& type, const std::string& body = "") {
  return field(4, field(3, type) + body);
}

std::string attribute(const std::string& name, AttrType type, const std::string& value) {
  return field(4, field(1, name) + field(2, type) + value);
}

std::string feed(const std::string& name, int column) {
  return op("feed",
            field(2, field(1, "Out") + field(2, name)) + attribute("col", AttrType::kInt, field(3, column)));
}

std::string runs_block(int index, const std::string& type = "while") {
  return op(type, attribute("sub_block", AttrType::kBlock, field(12, index)));
}

auto parsing(const std::string& bytes) {
  return [bytes] { parse_program(bytes, Purpose::kRunning); };
}

struct AttributeCase {
  AttrType type;
  std::string encoded;
  AttrValue expected;
};

std::vector<AttributeCase> attribute_cases() {
  using Reals = std::vector<double>;
  using Strings = std::vector<std::string>;
  constexpr int64_t kHuge = (int64_t{1} << 60) + 1;
  return {
      {AttrType::kInt, field(3, -3), int64_t{-3}},
      {AttrType::kInt, "", int64_t{0}},
      {AttrType::kFloat, field(4, 0.1f), double{0.1f}},
      {AttrType::kString, field(5, "NCHW"), "NCHW"},
      {AttrType::kInts, field(6, 1) + field(6, -1), Ints{1, -1}},
      {AttrType::kInts, field(6, "\1\xff\xff\xff\xff\x0f") + field(6, 3), Ints{1, -1, 3}},  // Packed
      {AttrType::kInts, "", Ints{}},
      {AttrType::kFloats, field(7, 0.5f) + field(7, "\0\0\x80\x3f"s), Reals{0.5, 1}},
      {AttrType::kStrings, field(8, "a") + field(8, ""), Strings{"a", ""}},
      {AttrType::kBool, field(10, true), int64_t{1}},
      {AttrType::kBools, field(11, true) + field(11, false), Ints{1, 0}},
      {AttrType::kBlock, field(12, 1), int64_t{1}},
      {AttrType::kLong, field(13, kHuge), kHuge},
      {AttrType::kBlocks, field(14, 1), Ints{1}},
      {AttrType::kLongs, field(15, -kHuge), Ints{-kHuge}},
      {AttrType::kFloat64s, field(16, 0.1), Reals{0.1}},
      {AttrType::kVar, field(17, "x"), "x"},
      {AttrType::kVars, field(18, "x"), Strings{"x"}},
      {AttrType::kFloat64, field(19, 0.1), 0.1},
      {AttrType::kScalar, field(20, field(1, 2) + field(3, kHuge)), kHuge},
      {AttrType::kScalar, field(20, field(1, 3) + field(4, 0.1)), 0.1},
      {AttrType::kScalars, field(21, field(1, 1) + field(2, true)), Ints{1}},
      {AttrType::kScalars, field(21, field(3, 2)) + field(21, field(4, 0.5)), Reals{2, 0.5}},
  };
}

std::string program_with_everything() {
  const std::string attributes = join(attribute_cases(), "", [](const AttributeCase& each) {
    return attribute("a", each.type, each.encoded);
  });
  return block(0, -1, var("x", {-1, 3}) + feed("x", 0) + op("any", attributes)) + block(1, 0, var("y", {}));
}

TEST(ProgramDesc, ReadsEveryTypeOfAttribute) {
  const std::vector<AttributeCase> cases = attribute_cases();
  const std::vector<Attribute> read = parse_program(program_with_everything()).blocks[0].ops[1].attributes;
  ASSERT_EQ(read.size(), cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(read[i].type, cases[i].type) << "case " << i;
    EXPECT_EQ(read[i].value, cases[i].expected) << "case " << i;
  }
}

TEST(ProgramDesc, ReadsEveryNegativeSizeAsUnknown) {
  const VarDesc read = parse_program(block(0, -1, var("图", {-1, 3, -2}, DType::kInt64))).blocks[0].vars[0];
  EXPECT_EQ(read.name, "图");
  EXPECT_EQ(read.tensor->dtype, DType::kInt64);
  EXPECT_THAT(read.tensor->shape, ElementsAre(-1, 3, -1));
}

TEST(ProgramDesc, SkipsTracebacksOnlyForRunning) {
  const std::string body = field(1, field(1, "X") + field(2, "a") + field(2, "b")) + field(99, 1.5) +
                           attribute("op_callstack", AttrType::kStrings, field(8, "File train.py"));
  const std::string bytes = block(0, -1, op("sum", body)) + field(3, "retired");
  EXPECT_THAT(listing(parse_program(bytes, Purpose::kRunning).blocks[0]), ElementsAre("sum X=a,b ->"));
  EXPECT_THAT(listing(parse_program(bytes).blocks[0]),
              ElementsAre("sum X=a,b -> op_callstack=[File train.py]"));
}

std::string rewritten(const std::string& bytes) { return serialize_program_desc(parse_program(bytes)); }

std::string typed_var(const std::string& type, const std::string& rest = "") {
  return field(3, field(1, "v") + field(2, type) + rest);
}

TEST(ProgramDesc, WritesBackWhatItRead) {
  const std::string tensor = tensor_message(DType::kInt8, {-2, 3});
  const std::string lod = field(1, tensor) + field(2, 0);
  const std::string unknown = field(99, "new");
  const std::string complex = field(1, 4) + field(5, field(1, 1.5) + field(2, -0.0));
  const std::string scalars =
      field(21, field(1, 1) + field(2, true)) + field(21, complex) + field(21, field(1, 2) + field(3, -7));
  const std::vector<std::string> bodies = {
      typed_var(field(1, 7) + field(3, lod),
                field(3, false) + field(4, false) + field(5, true) + field(6, false)),
      typed_var(field(1, 13) + field(3, lod) + field(4, lod) + unknown, unknown),
      typed_var(field(1, 8) + field(2, tensor)),
      typed_var(field(1, 15) + field(5, field(1, lod) + field(1, lod))),
      typed_var(field(1, 15) + field(5, "")),
      typed_var(field(1, 18) + field(7, field(1, 5))),
      typed_var(field(1, 26) + field(9, tensor_message(DType{29}, {2}))),
      typed_var(field(1, 7) + field(3, field(1, tensor_message(DType{32}, {})))),
      typed_var(field(1, 31) + field(12, tensor)),
      typed_var(field(1, DType::kFloat32)),
      typed_var(field(1, 17), field(7, field(1, "a") + field(2, AttrType::kInts) + field(5, -1))),
      field(4, field(1, field(1, "X") + unknown) + field(3, "any") + field(5, false) + unknown),
      op("any",
         attribute("a", AttrType::kScalar, field(20, complex)) + attribute("b", AttrType::kScalars, scalars)),
      op("any",
         attribute("a", AttrType::kString, field(3, 1) + field(5, std::string(20'000, 'x')) + unknown)),
      field(5, -1) + unknown,
  };
  for (size_t i = 0; i < bodies.size(); ++i) {
    EXPECT_EQ(rewritten(block(0, -1, bodies[i])), block(0, -1, bodies[i])) << "body " << i;
  }
  const std::string versions = field(5, field(1, field(1, "relu") + field(2, field(1, 0))));
  for (const std::string& tail : {field(3, "retired") + field(4, field(1, 0)), field(4, "") + field(5, ""),
                                  field(4, field(1, 2006002)) + versions + field(2, "retired")}) {
    EXPECT_EQ(rewritten(block(0, -1) + tail), block(0, -1) + tail);
  }
}

TEST(ProgramDesc, WritesEveryTypeOfAttribute) {
  const std::vector<AttributeCase> cases = attribute_cases();
  const std::vector<Attribute> read =
      parse_program(rewritten(program_with_everything())).blocks[0].ops[1].attributes;
  ASSERT_EQ(read.size(), cases.size());
  for (size_t i = 0; i < cases.size(); ++i) EXPECT_EQ(read[i].value, cases[i].expected) << "case " << i;
}

TEST(ProgramDesc, WritesAnEditInPlaceOfWhatWasKept) {
  const auto lod = [](const Ints& shape) { return field(1, tensor_message(DType::kFloat32, shape)); };
  VarDesc edited =
      parse_program(block(0, -1, typed_var(field(1, 7) + field(3, lod({-2})) + field(4, lod({9})))))
          .blocks[0]
          .vars[0];
  edited.kind = VarKind::kTensorArray;
  edited.tensor->shape = {5};
  EXPECT_EQ(field(3, serialize_var(edited)), typed_var(field(1, 13) + field(4, lod({5}))));
}

TEST(ProgramDesc, RefusesToWriteAValueThatItsTypeCannotHold) {
  const auto writing = [](const AttrValue& value) {
    return [value] { serialize_op({.type = "any", .attributes = {{"a", AttrType::kInt, value}}}); };
  };
  EXPECT_THAT(writing(int64_t{1} << 40), fails_with("any: attribute 'a' has 32 bits"));
  EXPECT_THAT(writing("text"), fails_with("attribute 'a' is not of its type"));
}

TEST(ProgramDesc, IsNotTakenForJsonWhenItsLengthIsABrace) {
  const std::string bytes = block(0, -1, op(std::string(106, 'a')));
  ASSERT_TRUE(bytes.starts_with("\n{"));
  EXPECT_EQ(parse_program(bytes).format, ProgramFormat::kProgramDesc);
}

TEST(ProgramDesc, OrdersFeedsByColumn) {
  EXPECT_THAT(feed_names(parse_program(block(0, -1, feed("b", 1) + feed("a", 0)))), ElementsAre("a", "b"));
  EXPECT_THAT(parsing(block(0, -1, feed("a", 0) + feed("b", 0))),
              fails_with("'a' and 'b' both have column 0"));
  EXPECT_THAT(parsing(block(0, -1, feed("a", -1))), fails_with("'col' must be an integer, 0 or more"));
  EXPECT_THAT(parsing(block(0, -1, op("fetch"))), fails_with("fetch (block 0, op 0): X needs 1 variable"));
}

TEST(ProgramDesc, ListsStoredVariablesInBytewiseOrder) {
  const Program program = parse_program(block(
      0, -1,
      persistable("é", VarKind::kDenseTensor) + persistable("w_2", VarKind::kDenseTensor) + var("x", {1}) +
          persistable("feed", VarKind::kFeedMinibatch) + persistable("w_10", VarKind::kDenseTensor)));
  EXPECT_EQ(join(stored_variables(program), " ", [](const VarDesc* each) { return each->name; }),
            "w_10 w_2 é");
}

TEST(ProgramDesc, RefusesBlocksThatAreNotATree) {
  EXPECT_THAT(parsing(block(0, 0)), fails_with("block 0 must have no parent"));
  EXPECT_THAT(parsing(block(0, -1) + block(1, 1)), fails_with("parent of block 1 must be an earlier block"));
  EXPECT_THAT(parsing(block(0, -1) + block(5, 0)), fails_with("block 1: it calls itself block 5"));
  EXPECT_THAT(parsing(block(0, -1, runs_block(1))), fails_with("names block 1, but the last block is 0"));
  EXPECT_THAT(parsing(block(0, -1, runs_block(0))), fails_with("not a child of block 0"));
  EXPECT_THAT(parsing(block(0, -1, runs_block(2)) + block(1, 0) + block(2, 1)), fails_with("not a child"));

  std::string deep = block(0, -1);
  for (int index = 1; index <= kMaxBlockDepth + 1; ++index) deep += block(index, index - 1);
  EXPECT_THAT(parsing(deep), fails_with("nested more than 64 deep"));
}

TEST(ProgramDesc, TakesAGradientBlockBeneathItsForwardBlock) {
  const std::string top = block(0, -1, runs_block(1) + runs_block(2, "while_grad"));
  EXPECT_EQ(parse_program(top + block(1, 0) + block(2, 1)).blocks[2].parent, 1);
}

TEST(ProgramDesc, SaysWhatIsWrongAndWhere) {
  const auto with = [](const std::string& body) { return parsing(block(0, -1, body)); };
  EXPECT_THAT(with(var("x", Ints(10, 1))), fails_with("block 0: variable 'x': a shape has 10 axes"));
  EXPECT_THAT(with(var("x", {}) + var("x", {})), fails_with("block 0 declares 'x' twice"));
  EXPECT_THAT(with(var("x", {}, DType{99})), fails_with("variable 'x': 99 is not an element type"));
  EXPECT_THAT(with(var("x", {}, DType{32})), fails_with("element type 32", ErrorKind::kUnimplemented));
  EXPECT_THAT(with(var("x\xff", {})), fails_with(R"(the name 'x\xff' is not UTF-8)"));
  EXPECT_THAT(with(var("x\0y"s, {})), fails_with(R"(the name 'x\x00y')"));
  EXPECT_THAT(with(field(4, "")), fails_with("op 0: the required field 'type' is missing"));
  EXPECT_THAT(with(op("relu", attribute("a", AttrType{40}, ""))),
              fails_with("op 0 (relu): attribute 'a': 40"));
  EXPECT_THAT(with(field(3, 7)), fails_with("the field at byte 15 has the wrong type"));
}

TEST(ProgramDesc, RefusesEveryTruncation) {
  expect_every_truncation_to_fail(program_with_everything(),
                                  [](std::string_view bytes) { parse_program(bytes); });
}

TEST(ProgramDesc, SurvivesChangedBytes) {
  expect_changed_bytes_to_be_survived(program_with_everything(), kBinaryDamage, [](std::string_view bytes) {
    serialize_program_desc(parse_program(bytes));
  });
}

}  // namespace
}  // namespace sampan::test
