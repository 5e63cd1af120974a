#include "gateway/admission.hpp"

#include <algorithm>
#include <array>

#include "support/crypto.hpp"
#include "trace/credentials.hpp"

namespace tooltrace::gateway {
namespace {

constexpr std::string_view kTokenHeader = "x-tooltrace-token";

}  // namespace

bool has_token(const net::Request& request, std::string_view token) {
  const std::string_view beside_key = header(request.headers, kTokenHeader);
  if (!beside_key.empty()) return is_same_secret(beside_key, token);
  return std::ranges::any_of(request.headers, [token](const Header& field) {
    return trace::is_credential_name(field.name) && is_same_secret(trace::credential_of(field), token);
  });
}

void remove_token(net::Request& request, std::string_view token) {
  constexpr std::array<std::string_view, 3> kAccountHeaders = {"openai-organization", "openai-project",
                                                               "chatgpt-account-id"};
  const bool is_beside_key = !header(request.headers, kTokenHeader).empty();
  std::erase_if(request.headers,
                [token](const Header& field) { return field.name == kTokenHeader || field.value.ends_with(token); });
  if (is_beside_key) return;
  std::erase_if(request.headers, [&](const Header& field) {
    return trace::is_credential_name(field.name) || std::ranges::count(kAccountHeaders, field.name) > 0;
  });
  trace::Secrets().take_from_url(request.target);
}

}  // namespace tooltrace::gateway
