// The edits that Python cannot reach; tests/python/test_descs.py has the others.
#include "sampan/program/edit.h"

#include <gtest/gtest.h>

#include "sampan/base/error.h"

namespace sampan {
namespace {

TEST(Edit, AnAttributeMustHoldAValueOfItsType) {
  std::vector<Attribute> attributes;
  EXPECT_THROW(set_attribute(attributes, {"k", AttrType::kBlock, std::string("1")}), Error);
  EXPECT_THROW(set_attribute(attributes, {"k", AttrType::kInts, int64_t{1}}), Error);
  EXPECT_THROW(set_attribute(attributes, {"k", AttrType::kInt, int64_t{1} << 31}), Error);
  EXPECT_THROW(set_attribute(attributes, {"k", AttrType::kScalar, Ints{1, 2}}), Error);
  EXPECT_THROW(set_attribute(attributes, {"k", AttrType::kScalar, 1.0, {ScalarKind::kComplex}}), Error);
  EXPECT_TRUE(attributes.empty());

  set_attribute(attributes, {"k", AttrType::kFloat, 0.1});
  EXPECT_EQ(std::get<double>(attributes.at(0).value), double{0.1f});
}

TEST(Edit, AMovedBlockBringsThoseBeneathIt) {
  Program source = empty_program();
  const int body = append_block(source, 0);
  declare_var(source.blocks[append_block(source, body)], "inner");
  declare_var(source.blocks[0], "shared");
  source.blocks[0].ops.push_back(
      {.type = "while", .attributes = {{"sub_block", AttrType::kBlock, int64_t{body}}}});
  Program target = empty_program();
  append_block(target, 0);
  declare_var(target.blocks[0], "shared").persistable = true;
  target.blocks[0].ops.push_back({"relu"});

  move_block(source, 0, target, 0);

  EXPECT_EQ(std::get<int64_t>(target.blocks[0].ops[1].find_attribute("sub_block")->value), 2);
  EXPECT_EQ(target.blocks[3].parent, 2);
  EXPECT_EQ(declaring_block(target, 3, "inner"), 3);
  EXPECT_TRUE(find_var_recursive(target, 3, "shared")->persistable);
  EXPECT_TRUE(source.blocks[0].ops.empty());
}

TEST(Edit, ACopyOfAListFindsItsOwnVariables) {
  NamedList<VarDesc> vars = {{"a"}, {"b"}, {"c"}};
  const NamedList<VarDesc> copy = vars;
  vars.erase_if([](const VarDesc& var) { return var.name == "a"; });
  vars.rename("b", "a");

  EXPECT_EQ(vars.find("a"), &vars[0]);
  EXPECT_FALSE(vars.contains("b"));
  EXPECT_EQ(copy.find("b"), &copy[1]);
}

}  // namespace
}  // namespace sampan
