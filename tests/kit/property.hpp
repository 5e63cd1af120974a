// Seeded properties. RapidCheck makes and shrinks a list of numbers, and a test builds its input from them, so only one
// file has to compile the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace tooltrace::kit {

class Choices {
 public:
  explicit Choices(const std::vector<std::uint16_t>& numbers) : numbers_(numbers) {}

  /// Below `limit`. It is 0 once the numbers have run out.
  std::size_t below(std::size_t limit) { return has_more() ? numbers_[next_++] % limit : 0; }
  [[nodiscard]] bool has_more() const { return next_ < numbers_.size(); }
  std::string_view one_of(std::initializer_list<std::string_view> options) {
    return *(options.begin() + below(options.size()));
  }
  /// Up to `most` of the options, joined.
  std::string text(std::initializer_list<std::string_view> options, std::size_t most) {
    std::string joined;
    for (std::size_t left = below(most + 1); left > 0; --left) joined += one_of(options);
    return joined;
  }

 private:
  const std::vector<std::uint16_t>& numbers_;
  std::size_t next_ = 0;
};

/// Fails the test with the smallest input that `holds` rejects. It rejects one by returning a description of it.
void for_all(int trials, const std::function<std::string(Choices&)>& holds);

}  // namespace tooltrace::kit
