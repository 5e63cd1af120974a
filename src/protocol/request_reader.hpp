#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "conversation/request.hpp"
#include "json/value.hpp"
#include "protocol/cut.hpp"
#include "support/cache.hpp"

namespace tooltrace::protocol {

/// Decodes requests, and remembers their pieces so that a message is decoded once. For one thread.
class RequestReader {
 public:
  /// Every cut given to this reader must be made with `seed`.
  RequestReader(std::size_t memory_budget, Hash seed)
      : seed_(seed), messages_(memory_budget), toolsets_(memory_budget / 4) {}

  Request read(Protocol protocol, std::string_view body, const Cut& cut);
  Request read(Protocol protocol, const std::string& body) { return read(protocol, body, cut(protocol, body)); }
  [[nodiscard]] Cut cut(std::optional<Protocol> protocol, const std::string& body) const {
    return cut_request(protocol, body, seed_);
  }

 private:
  template <typename Make>
  MessagePtr remembered(Digest key, Hash kind, const Make& make);
  template <typename Make>
  std::shared_ptr<const Toolset> remembered_tools(Digest key, const Make& make);
  void read_member(Request& request, std::string_view body, const Cut& cut, const Cut::Part& part);
  void read_items(Request& request, std::string_view body, const Cut& cut);
  void join_turns(Request& request, const Cut& cut);
  void join_tools(Request& request, std::vector<const Toolset*> sets);

  Hash seed_;
  json::Document document_;
  Cache<Digest, MessagePtr, DigestHasher> messages_;
  Cache<Digest, std::shared_ptr<const Toolset>, DigestHasher> toolsets_;
};

/// For a request that is read once.
Request read_request(Protocol protocol, const std::string& body);

}  // namespace tooltrace::protocol
