// What Sampan throws. It is apart from error.h so that users of the installed library need no formatter.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace sampan {

// Paddle's kinds, which reach Python as the exceptions that Paddle raises for them.
enum class ErrorKind : uint8_t {
  kInvalidArgument,     // ValueError
  kOutOfRange,          // IndexError
  kResourceExhausted,   // MemoryError
  kUnimplemented,       // NotImplementedError
  kNotFound,            // RuntimeError
  kAlreadyExists,       // RuntimeError
  kPreconditionNotMet,  // RuntimeError
  kPermissionDenied,    // RuntimeError
  kExecutionTimeout,    // RuntimeError
  kUnavailable,         // RuntimeError
  kExternal,            // OSError
  kFatal,               // SystemError
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, int system_code = 0)
      : std::runtime_error(message), kind_(kind), system_code_(system_code) {}

  ErrorKind kind() const { return kind_; }
  // The errno behind a kExternal error, else 0.
  int system_code() const { return system_code_; }
  // The same error, told as "context: message".
  Error within(std::string_view context) const;
  // The same error, with `details` on the lines after it.
  Error followed_by(std::string_view details) const;

 private:
  ErrorKind kind_;
  int system_code_;
};

}  // namespace sampan
#pragma GCC visibility pop
