// The field numbers of Paddle's framework.proto, which the ProgramDesc reader and writer share.
#pragma once

#include <array>
#include <cstdint>

#include "sampan/program/program.h"

namespace sampan::fields {

// clang-format off
struct Program { enum { kBlocks = 1, kVersion = 4, kOpVersions = 5 }; };
struct Version { enum { kNumber = 1 }; };  // Of a program, and of an operator.
struct OpVersions { enum { kPairs = 1 }; };
struct OpVersionPair { enum { kType = 1, kVersion }; };
struct Block { enum { kIndex = 1, kParent, kVars, kOps, kForwardBlock }; };
struct Op { enum { kInputs = 1, kOutputs, kType, kAttributes, kIsTarget }; };
struct Slot { enum { kName = 1, kVariables }; };
struct Attribute { enum { kName = 1, kType }; };
struct Scalar { enum { kKind = 1, kBool, kInteger, kReal, kComplex }; };
struct Complex { enum { kReal = 1, kImaginary }; };
struct Var { enum { kName = 1, kType, kPersistable, kNeedCheckFeed, kIsParameter, kStopGradient, kAttributes }; };
struct VarType { enum { kKind = 1 }; };
struct Reader { enum { kTensors = 1 }; };
struct LodTensor { enum { kTensor = 1, kLodLevel }; };
struct Tensor { enum { kDataType = 1, kDims }; };
// clang-format on

// Each type of attribute keeps its value in a field of its own, and variables number theirs differently.
// 0 where the owner cannot have that type.
using ValueFields = std::array<uint32_t, static_cast<size_t>(AttrType::kScalars) + 1>;
constexpr ValueFields kOpValues = {3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21};
constexpr ValueFields kVarValues = {3, 0, 4, 5};

// The field of a VarType that describes the tensors of this kind, or 0.
constexpr uint32_t description_of(VarKind kind) {
  switch (kind) {
    case VarKind::kSelectedRows: return 2;
    case VarKind::kDenseTensor: return 3;
    case VarKind::kTensorArray: return 4;
    case VarKind::kReader: return 5;
    case VarKind::kString: return 8;
    case VarKind::kStrings: return 9;
    case VarKind::kVocab: return 10;
    case VarKind::kSparseCoo: return 11;
    case VarKind::kSparseCsr: return 12;
    default: return 0;
  }
}

// Whether that description is a LodTensor rather than a bare Tensor.
constexpr bool has_lod(VarKind kind) {
  return kind == VarKind::kDenseTensor || kind == VarKind::kTensorArray;
}

}  // namespace sampan::fields
