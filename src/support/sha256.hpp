#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tooltrace {

class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);
  /// In hexadecimal. Nothing may be added afterwards.
  std::string finish();

 private:
  struct Free {
    void operator()(void* context) const;
  };

  std::unique_ptr<void, Free> context_;
};

std::string sha256(std::string_view bytes);

}  // namespace tooltrace
