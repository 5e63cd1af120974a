// Tells whether an invoke repeats one that the request shows the model, however it is printed there: with line numbers
// or other prefixes, escaped, with other white space, bars or quotes, or spread over several messages. Where two
// invokes differ only in such things, it says that they are the same.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "conversation/request.hpp"
#include "dsml/markup.hpp"

namespace tooltrace::dsml {

/// It reads the request once, at the first question. One object must not be asked from two threads at once.
class RequestEchoes {
 public:
  explicit RequestEchoes(const Request& request);

  /// `invoke` was scanned from `text`. The assistant's earlier calls do not count, since a model may repeat a call.
  [[nodiscard]] bool holds(std::string_view text, const Invoke& invoke) const;

 private:
  class Index;

  std::vector<MessagePtr> messages_;
  std::shared_ptr<const Toolset> tools_;
  mutable std::shared_ptr<const Index> index_;
};

}  // namespace tooltrace::dsml
