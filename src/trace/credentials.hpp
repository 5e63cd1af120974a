// Keeps keys out of what is recorded and logged.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "conversation/answer.hpp"
#include "support/headers.hpp"
#include "trace/line.hpp"

namespace tooltrace::trace {

/// Whether a header or query parameter of this name carries a credential, such as `x-api-key` or `access_token`.
bool is_credential_name(std::string_view name);

/// The value of such a header, without a scheme such as `Bearer`.
std::string_view credential_of(const Header& field);

/// The credentials that were seen in one exchange.
class Secrets {
 public:
  void add(std::string_view secret);
  /// Removes the headers that carry credentials, and remembers their values.
  void take_from(Headers& headers);
  /// Removes the user and password, masks credentials in the query, and remembers them.
  void take_from_url(std::string& url);
  /// Masks them where a server quoted them back. One too short to be a real key is left alone.
  void mask(std::string& text) const;
  [[nodiscard]] bool are_in(std::string_view text) const;

  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }

 private:
  std::vector<std::string> values_;
};

/// Takes the credentials out of the URL and headers, and masks them and `secrets` wherever they were echoed, except in
/// what a model wrote: the bodies of a conversation stay exact. `answer` is its reading, if the caller has that. Gives
/// whether a secret was masked in the answer. Of what a server tells of itself, only the members that are read stay.
bool remove_credentials(Exchange& exchange, const Answer* answer = nullptr, Secrets secrets = {});

}  // namespace tooltrace::trace
