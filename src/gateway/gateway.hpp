#pragma once

#include <memory>
#include <optional>
#include <string>

#include "gateway/options.hpp"

namespace tooltrace::gateway {

/// A running gateway. It serves from the end of its constructor, which throws `Error` if it cannot.
class Gateway {
 public:
  explicit Gateway(Options options);
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  ~Gateway();

  /// Such as `http://127.0.0.1:8787`.
  [[nodiscard]] std::string url() const;
  /// The upstream's base URL, without credentials.
  [[nodiscard]] const std::string& upstream() const;
  Log& log();

  /// Takes no new connection, and waits until the open requests have ended or `is_impatient` says so.
  void drain(const std::function<bool()>& is_impatient);

  /// Closes the connections and records what was under way, and then `last_notes`. Gives the store's name for all that
  /// this gateway recorded.
  std::optional<store::EntryId> stop(std::vector<trace::Note> last_notes = {});

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tooltrace::gateway
