#include <cmath>

#include "formats_support.h"
#include "sampan/formats/model_files.h"

namespace sampan::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;
using Strings = std::vector<std::string>;

std::string tagged(std::string_view tag, std::string_view payload) {
  return text(R"({{"#":"{}","D":{}}})", tag, payload);
}

std::string tensor(std::string_view element = "f32") {
  return tagged("0.t_dtensor", text(R"([{{"#":"0.t_{}"}},[1],"NCHW",[],0])", element));
}

std::string attribute(std::string_view name, std::string_view value) {
  return text(R"({{"N":"{}","AT":{}}})", name, value);
}

std::string named(std::string_view name) {
  return attribute("name", tagged("0.a_str", text("\"{}\"", name)));
}

struct Extras {
  Strings attributes;
  std::string type = tensor();
  Strings regions;
};

std::string op(std::string_view name, const Ints& operands, const Ints& results, const Extras& extras = {}) {
  return text(R"({{"#":"{}","I":[{}],"O":[{}],"A":[{}],"regions":[{}]}})", name,
              join(operands, ",", [](int64_t id) { return text(R"({{"%":{}}})", id); }),
              join(results, ",", [&](int64_t id) { return text(R"({{"%":{},"TT":{}}})", id, extras.type); }),
              join(extras.attributes, ","), join(extras.regions, ","));
}

std::string region(const Strings& ops, const Ints& arguments = {}) {
  return text(R"({{"blocks":[{{"args":[{}],"ops":[{}]}}]}})",
              join(arguments, ",", [](int64_t id) { return text(R"({{"#":{},"TT":{}}})", id, tensor()); }),
              join(ops, ","));
}

std::string file(const Strings& ops) {
  return text(R"({{"base_code":{{"magic":"pir","version":1}},"program":{{"regions":[{}]}}}})", region(ops));
}

std::string data(int64_t id, std::string_view name) { return op("1.data", {}, {id}, {{named(name)}}); }

std::string fetch(int64_t id, std::string_view name, int column) {
  const Strings attributes = {named(name), attribute("col", tagged("0.a_i32", text("{}", column)))};
  return op("1.fetch", {id}, {100 + column}, {attributes});
}

std::string parameter(int64_t id, std::string_view name, int persistable = 1) {
  return text(R"({{"#":"p","A":[0,1,1,"{}"],"O":{{"%":{},"TT":{}}},"OA":[{},0,1]}})", name, id, tensor(),
              persistable);
}

std::string full(int64_t id, std::string_view value, std::string_view element) {
  return op("1.full", {}, {id}, {{attribute("value", tagged("0.a_f64", value))}, tensor(element)});
}

std::string combine(const Ints& operands, int64_t id) {
  return op("0.combine", operands, {id}, {.type = tagged("0.t_vec", "[]")});
}

// A program that starts with the parameters a = %1 and b = %2.
Program with_a_and_b(Strings ops) {
  ops.insert(ops.begin(), {parameter(1, "a"), parameter(2, "b")});
  return parse_program(file(ops));
}

Strings translated(const Strings& ops) { return listing(with_a_and_b(ops).blocks[0]); }

// Swaps %3 and %4 for as long as relu(a) holds.
std::string swapping_loop() {
  const std::string body = region({op("1.relu", {1}, {5}), op("2.yield", {5, -2, -1}, {})}, {-1, -2});
  return op("1.while", {1, 1, 2}, {3, 4}, {.regions = {body}});
}

TEST(Pir, NamesInputsAndOutputsAsPaddleDoes) {
  const Program program =
      parse_program(file({data(1, "z"), data(2, "y"), op("1.relu", {1}, {3}), fetch(3, "last", 3),
                          fetch(3, "again", 0), fetch(2, "copy", 1), fetch(1, "z", 2)}));
  EXPECT_THAT(feed_names(program), ElementsAre("z", "y"));
  EXPECT_THAT(fetch_names(program), ElementsAre("again", "copy", "z", "last"));
  EXPECT_THAT(listing(program.blocks[0]),
              testing::IsSupersetOf(
                  {"relu X=z -> Out=last", "assign X=last -> Out=again", "assign X=y -> Out=copy"}));
}

TEST(Pir, StoresEachPersistableParameterOnce) {
  const Program program = with_a_and_b({parameter(3, "a"), parameter(4, "state", 0)});
  EXPECT_EQ(join(stored_variables(program), " ", [](const VarDesc* var) { return var->name; }), "a b");
}

TEST(Pir, FollowsTheSpelling) {
  EXPECT_THAT(translated({op("1.layer_norm", {1, 0, 2}, {3})}), ElementsAre("layer_norm X=a Bias=b -> Y=%3"));
  const Strings attributes = {attribute("transpose_y", tagged("0.a_bool", "true")),
                              attribute("place", tagged("1.a_place", R"([1,0,""])"))};
  EXPECT_THAT(translated({op("1.matmul_", {1, 2}, {3, 4}, {attributes})}),
              ElementsAre("matmul_v2 X=a Y=b -> Out=%3 trans_y=1"));
}

TEST(Pir, TurnsConstantOperandsIntoAttributes) {
  const std::string sizes = attribute("value", tagged("0.a_array", text("[{}]", tagged("0.a_i64", "-1"))));
  EXPECT_THAT(translated({op("1.full_int_array", {}, {3}, {{sizes}}), op("1.reshape", {1, 3}, {4})}),
              ElementsAre("reshape2 X=a -> Out=%4 shape=[-1]"));
  EXPECT_THAT(translated({full(3, "2.0", "i32"), combine({3, 3}, 4), op("1.reshape", {1, 4}, {5})}),
              ElementsAre("reshape2 X=a -> Out=%5 shape=[2,2]"));
  EXPECT_THAT(translated({full(3, "0.1", "f32"), op("1.scale", {1, 3}, {4})}),
              ElementsAre(text("scale X=a -> Out=%4 scale={}", double{0.1f})));
}

TEST(Pir, KeepsAConstantThatIsAlsoReadAsATensor) {
  EXPECT_THAT(translated({full(3, "2.5", "f32"), op("1.scale", {3, 3}, {4})}),
              ElementsAre("fill_constant -> Out=%3 value=2.5", "scale X=%3 -> Out=%4 scale=2.5"));
}

TEST(Pir, PassesComputedOperandsInTheSlotOfTheirForm) {
  EXPECT_THAT(translated({op("1.reshape", {1, 2}, {3}), combine({2, 3}, 4), op("1.reshape", {1, 4}, {5})}),
              ElementsAre("reshape2 X=a Shape=b -> Out=%3", "reshape2 X=a ShapeTensor=b,%3 -> Out=%5"));
}

TEST(Pir, ListsVanishIntoSlots) {
  const Extras pair = {.type = tagged("0.t_vec", text("[{0},{0}]", tensor()))};
  EXPECT_THAT(translated({op("1.split_with_num", {1}, {3}, pair), op("0.split", {3}, {4, 5}),
                          op("0.slice", {3}, {6}, {{attribute("index", tagged("0.a_i32", "1"))}}),
                          combine({5, 4, 6}, 7), full(8, "1.0", "i32"), op("1.concat", {7, 8}, {9})}),
              ElementsAre("split X=a -> Out=%3.0,%3.1", "concat X=%3.1,%3.0,%3.1 -> Out=%9 axis=1"));
}

TEST(Pir, AnInPlaceOperationChangesItsOperand) {
  EXPECT_THAT(translated({full(3, "-2.5", "f32"), op("1.relu_", {3}, {4}), op("1.reshape", {4, 3}, {5})}),
              ElementsAre("fill_constant -> Out=%3 value=-2.5", "relu X=%3 -> Out=%3",
                          "reshape2 X=%3 Shape=%3 -> Out=%5"));
}

TEST(Pir, KeepsWhatItCannotExpressUnderAnUnknownType) {
  const Extras complex = {{attribute("c", tagged("0.a_c64", "[0,1]"))}};
  EXPECT_THAT(
      translated({op("1.foo", {1, 2}, {3}), op("3.relu", {1}, {4}), combine({2}, 8),
                  op("1.scale", {1, 8}, {5}), op("1.relu", {1, 2}, {6}), op("1.relu", {1}, {7}, complex)}),
      ElementsAre("pd_op.foo 0=a 1=b -> 0=%3", StartsWith("custom_op.relu "),
                  StartsWith("pd_op.scale with a computed 'scale'"), StartsWith("pd_op.relu with operand 1"),
                  StartsWith("pd_op.relu with this kind of 'c'")));
}

TEST(Pir, ReadsAttributeValuesExactly) {
  const auto read = [](const std::string& value) {
    return with_a_and_b({op("1.foo", {}, {}, {{attribute("a", value)}})})
        .blocks[0]
        .ops[0]
        .attributes.items()
        .at(0)
        .value;
  };
  EXPECT_EQ(read(tagged("0.a_i64", "9007199254740993")), AttrValue(int64_t{9007199254740993}));
  EXPECT_EQ(read(tagged("0.a_f64", "2.2250738585072011e-308")), AttrValue(2.2250738585072011e-308));
  EXPECT_EQ(read(tagged("0.a_f64", "3")), AttrValue(3.0));
  EXPECT_EQ(read(R"({"#":"0.a_f32","VD":"-INF"})"), AttrValue(-HUGE_VAL));
  EXPECT_TRUE(std::isnan(std::get<double>(read(R"({"#":"0.a_f64","VD":"NaN"})"))));
  EXPECT_EQ(read(tagged("0.a_bool", "true")), AttrValue(int64_t{1}));
  EXPECT_EQ(read(tagged("1.a_dtype", R"("uint8")")), AttrValue(int64_t{20}));
  EXPECT_EQ(read(tagged("1.a_dtype", "\"Undefined(ALL_DTYPE)\"")), AttrValue(int64_t{-1}));
  EXPECT_EQ(read(tagged("1.a_scalar", R"(["float32",0.5])")), AttrValue(0.5));
  EXPECT_EQ(read(tagged("1.a_intarray", "[1,-1]")), AttrValue(Ints{1, -1}));
}

TEST(Pir, ALoopGetsVariablesAndYieldsToThemAtOnce) {
  const Program program = with_a_and_b({swapping_loop()});
  EXPECT_THAT(listing(program.blocks[0]),
              ElementsAre("assign X=a -> Out=%condition.1", "assign X=a -> Out=%3", "assign X=b -> Out=%4",
                          "while Condition=%condition.1 X=%3,%4,a -> Out=%3,%4,%condition.1 sub_block=1"));
  EXPECT_THAT(listing(program.blocks[1]),
              ElementsAre("relu X=a -> Out=%5", "assign X=%4 -> Out=%3.next", "assign X=%3 -> Out=%4.next",
                          "assign X=%5 -> Out=%condition.1", "assign X=%3.next -> Out=%3",
                          "assign X=%4.next -> Out=%4"));
}

TEST(Pir, TheBranchesOfAnIfAreBlocks) {
  const Strings branches = {region({op("1.relu", {2}, {4}), op("2.yield", {4}, {})}),
                            region({op("2.yield", {2}, {})})};
  const Program program = with_a_and_b({op("1.if", {1}, {3}, {.regions = branches})});
  EXPECT_THAT(
      listing(program.blocks[0]),
      ElementsAre("logical_not X=a -> Out=%otherwise.1",
                  "conditional_block Cond=a Input=b -> Out=%3 is_scalar_condition=1 sub_block=1",
                  "conditional_block Cond=%otherwise.1 Input=b -> Out=%3 is_scalar_condition=1 sub_block=2"));
  EXPECT_THAT(listing(program.blocks[1]), ElementsAre("relu X=b -> Out=%4", "assign X=%4 -> Out=%3"));
  EXPECT_THAT(listing(program.blocks[2]), ElementsAre("assign X=b -> Out=%3"));
}

TEST(Pir, SaysWhatIsWrongAndWhere) {
  const auto with = [](const Strings& ops) { return [ops] { with_a_and_b(ops); }; };
  EXPECT_THAT(with({op("1.relu", {9}, {3})}),
              fails_with("op 2 (pd_op.relu): %9 is used where it is not defined"));
  EXPECT_THAT(with({swapping_loop(), op("1.relu", {5}, {6})}),
              fails_with("%5 is used where it is not defined"));
  EXPECT_THAT(with({op("1.relu", {1}, {2})}), fails_with("%2 is defined twice"));
  EXPECT_THAT(with({data(3, "a")}), fails_with("two different values are named 'a'"));
  EXPECT_THAT(with({combine({1}, 3), op("0.split", {3}, {4, 5})}),
              fails_with("expected 1 results, but found 2"));
  EXPECT_THAT(with({op("1.while", {1}, {}, {.regions = {region({})}})}), fails_with("yielded values"));
  EXPECT_THAT(with({R"({"#":"1.relu","I":7})"}),
              fails_with(R"(op 2: expected a list in "I", but found a number)"));
  EXPECT_THAT(with({full(3, "1e-999", "f32")}), fails_with("1e-999 is out of range"));
  EXPECT_THAT([] { parse_program(R"({"model_type": "bert"})"); }, fails_with("this is other JSON"));
  EXPECT_THAT([] { parse_program(std::string(100'000, '[')); }, fails_with("nested more than 256 deep"));
}

TEST(Pir, TakesAByteOrderMarkAndWindowsLineEnds) {
  EXPECT_THAT(feed_names(parse_program("\xef\xbb\xbf\r\n" + file({"\r\n\t" + data(1, "x")}) + "\r\n")),
              ElementsAre("x"));
}

std::string file_with_everything() {
  return file({parameter(1, "a"), data(2, "x"), swapping_loop(), full(6, "1.0", "i32"), combine({3, 4}, 7),
               op("1.concat", {7, 6}, {8}), op("1.relu_", {8}, {9}), fetch(9, "y", 0)});
}

TEST(Pir, RefusesEveryTruncation) {
  expect_every_truncation_to_fail(file_with_everything(),
                                  [](std::string_view bytes) { parse_program(bytes); });
}

TEST(Pir, SurvivesChangedBytes) {
  expect_changed_bytes_to_be_survived(file_with_everything(), "07\xff",
                                      [](std::string_view bytes) { parse_program(bytes); });
}

// The end of the JSON value that starts at `start`. No string here holds a bracket or a comma.
size_t end_of_value(const std::string& json, size_t start) {
  int depth = 0;
  for (size_t i = start;; ++i) {
    const bool closes = json[i] == ']' || json[i] == '}';
    if (depth == 0 && (closes || json[i] == ',')) return i;
    depth += (json[i] == '[' || json[i] == '{') - closes;
  }
}

TEST(Pir, SurvivesAnyMemberOfTheWrongType) {
  const std::string json = file_with_everything();
  int refused = 0;
  for (size_t colon = json.find(':'); colon != std::string::npos; colon = json.find(':', colon + 1)) {
    for (const char* other : {"null", "0", "0.5", "\"\"", "[]", "[[]]", "{}"}) {
      try {
        parse_program(json.substr(0, colon + 1) + other + json.substr(end_of_value(json, colon + 1)));
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("damaged JSON")));
        EXPECT_NE(error.kind(), ErrorKind::kFatal);
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace sampan::test
