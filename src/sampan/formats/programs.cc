// Picks the reader for a program by its content.
#include "sampan/base/error.h"
#include "sampan/base/file.h"
#include "sampan/formats/checks.h"
#include "sampan/formats/content.h"
#include "sampan/formats/model_files.h"
#include "sampan/formats/pir.h"
#include "sampan/formats/program_desc.h"

namespace sampan {
namespace {

ProgramFormat format_of(std::string_view head) {
  const Content content = identify(head);
  if (content == Content::kProgramDesc) return ProgramFormat::kProgramDesc;
  if (content == Content::kJson) return ProgramFormat::kPir;
  wrong_content(content, "a Paddle program (.pdmodel, .json or __model__)");
}

Program parse_as(ProgramFormat format, std::string_view bytes, Purpose purpose) {
  Program program = format == ProgramFormat::kPir ? parse_pir(bytes) : parse_program_desc(bytes, purpose);
  check_structure(program);
  return program;
}

}  // namespace

Program parse_program(std::string_view bytes, Purpose purpose) {
  return parse_as(format_of(bytes), bytes, purpose);
}

Program read_program(const std::filesystem::path& file, Purpose purpose) {
  const File source(file);
  try {
    // A wrong file can be huge, so it is judged by its head before the rest is read.
    const ProgramFormat format = format_of(source.contents(kHeadSize));
    return parse_as(format, source.contents(), purpose);
  } catch (const Error& error) {
    throw error.within(file.native());
  }
}

}  // namespace sampan
