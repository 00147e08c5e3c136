#include "sampan/graph/captions.h"

#include <algorithm>
#include <array>

#include "sampan/base/error.h"

namespace sampan::core {
namespace {

// The lists here are words between spaces. They only decide how a picture looks, and they must also serve for
// operators that have no schema, so they go by name.
template <class Test>
bool any_word(std::string_view words, Test test) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (test(word)) return true;
    words.remove_prefix(std::min(words.size(), word.size() + 1));
  }
  return false;
}

struct FamilyRule {
  std::string_view fragments;  // Of an operator's type.
  OpFamily family;
};

// The first that matches wins.
constexpr auto kFamilies = std::to_array<FamilyRule>({
    {"_grad adam sgd momentum", {"#d8c7b5"}},
    {"while conditional_block select_input select_output recurrent pd_op.if", {"#f2b3d6"}},
    {"quantize", {"#e2e2a6", true}},
    {"conv", {"#9cc3f0"}},
    {"elementwise_ scale clip cast dropout sqrt", {"#fbe7a1", true}},
    {"mul fc linear_chain lookup_table rnn lstm gru", {"#b9b0f0"}},
    {"norm", {"#b3e0b0", true}},
    {"relu sigmoid swish tanh gelu silu mish softmax softplus", {"#f7b9a3", true}},
    {"pool reduce_ mean interp arg_m top_k", {"#9edfdc"}},
});
constexpr OpFamily kOtherFamily = {"#dde1e6"};

constexpr std::string_view kConstantMakers =
    "fill_constant assign_value assign cast reshape reshape2 squeeze2 unsqueeze2 transpose2 "
    "dequantize_linear "
    "fake_quantize_dequantize_abs_max fake_channel_wise_quantize_dequantize_abs_max";

struct KeyAttribute {
  std::string_view name;
  std::string_view usual = "none";  // Every item of the value is this, as text, where it says nothing.
  std::string_view unless;          // A flag that makes Paddle ignore the attribute.
};

constexpr auto kKeyAttributes = std::to_array<KeyAttribute>({
    {"pooling_type"},
    {"global_pooling", "0"},
    {"adaptive", "0", "global_pooling"},
    {"ksize", "none", "global_pooling"},
    {"strides", "1", "global_pooling"},
    {"paddings", "0", "global_pooling"},
    {"padding_algorithm", "EXPLICIT"},
    {"dilations", "1"},
    {"groups", "1"},
    {"trans_x", "0"},
    {"trans_y", "0"},
    {"transpose_X", "0"},
    {"transpose_Y", "0"},
    {"value"},
    {"shape"},
    {"axis", "-1"},
    {"axes"},
    {"dim", "none", "reduce_all"},
    {"starts"},
    {"ends"},
    {"num", "0"},
    {"sections"},
    {"scale", "1"},
    {"bias", "0"},
    {"slope"},
    {"min"},
    {"max"},
    {"out_h", "-1"},
    {"out_w", "-1"},
    {"align_corners", "0"},
    {"mode"},
    {"hidden_size"},
    {"is_bidirec", "0"},
    {"fuse_activation", ""},
});

std::string item_text(int64_t item) { return text("{}", item); }
std::string item_text(double item) { return text("{:.4g}", item); }
std::string item_text(const std::string& item) { return item; }

template <class Item>
std::vector<std::string> items_of(const Item& item) {
  return {item_text(item)};
}

template <class Item>
std::vector<std::string> items_of(const std::vector<Item>& items) {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), [](const Item& item) { return item_text(item); });
  return texts;
}

std::vector<std::string> items_of(const Attribute& attribute) {
  return std::visit([](const auto& value) { return items_of(value); }, attribute.value);
}

bool is_set(const OpDesc& op, std::string_view flag) {
  const Attribute* attribute = flag.empty() ? nullptr : op.find_attribute(flag);
  return attribute && attribute->value == AttrValue(int64_t{1});
}

}  // namespace

OpFamily family_of(std::string_view op_type) {
  const auto found = std::ranges::find_if(kFamilies, [&](const FamilyRule& rule) {
    return any_word(rule.fragments,
                    [&](std::string_view word) { return op_type.find(word) != op_type.npos; });
  });
  return found == kFamilies.end() ? kOtherFamily : found->family;
}

bool may_prepare_constant(std::string_view op_type) {
  return any_word(kConstantMakers, [&](std::string_view word) { return word == op_type; });
}

std::vector<std::string> key_attributes(const OpDesc& op) {
  std::vector<std::string> captions;
  if (op.type == "hard_swish") return captions;  // Its `scale` is part of the function's definition.
  for (const KeyAttribute& key : kKeyAttributes) {
    const Attribute* attribute = op.find_attribute(key.name);
    if (!attribute || is_set(op, key.unless)) continue;
    const std::vector<std::string> items = items_of(*attribute);
    if (std::ranges::all_of(items, [&](const std::string& item) { return item == key.usual; })) continue;
    if (attribute->type == AttrType::kBool) {
      captions.emplace_back(key.name);
    } else if (attribute->type == AttrType::kString) {
      captions.push_back(items[0]);
    } else {
      captions.push_back(text("{} {}", key.name, join(items, ",")));
    }
  }
  return captions;
}

std::string type_caption(const VarDesc& var) {
  if (!var.tensor) return {};
  const TensorDesc& tensor = *var.tensor;
  const std::string_view dtype = tensor.dtype == DType::kFloat32 ? "" : name_of(tensor.dtype);
  if (var.kind == VarKind::kTensorArray) return text("{}{}array", dtype, dtype.empty() ? "" : " ");
  return text("{}[{}]", dtype,
              join(tensor.shape, ",", [](int64_t size) { return size < 0 ? "?" : text("{}", size); }));
}

std::string constant_caption(const OpDesc& maker, const VarDesc& result) {
  const bool is_one_number =
      maker.type == "fill_constant" && result.tensor &&
      std::ranges::all_of(result.tensor->shape, [](int64_t size) { return size == 1; });
  const Attribute* value = is_one_number ? maker.find_attribute("value") : nullptr;
  return value ? join(items_of(*value)) : text("{} ({})", type_caption(result), maker.type);
}

}  // namespace sampan::core
