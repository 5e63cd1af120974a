#include "dsml/markup.hpp"

#include <array>

namespace tooltrace::dsml {
namespace {

struct Wording {
  std::string_view code;
  std::string_view description;
};

constexpr auto kWordings = std::to_array<Wording>({
    {"wrapper-missing", "the opening wrapper is missing"},
    {"wrapper-misspelt", "the opening wrapper is misspelt"},
    {"wrapper-unclosed", "the closing wrapper is missing"},
    {"inside-reasoning", "the block starts before </think>"},
    {"odd-bars", "the DSML token is spelt with other bars"},
    {"odd-quotes", "an attribute is not in straight double quotes"},
    {"string-attribute-missing", "a parameter has no string attribute"},
    {"parameter-without-token", "a parameter's tag lacks the DSML token"},
    {"self-closing-invoke", "an invoke closes itself"},
    {"json-body", "an invoke holds JSON in place of parameters"},
    {"token-missing", "the tags lack the DSML token"},
    {"stray-closer", "a closing tag has no opening one"},
    {"stray-parameter", "a parameter stands outside any invoke"},
    {"unfinished-tag", "a tag breaks off or has no name"},
    {"invoke-unclosed", "an invoke is never closed"},
    {"parameter-unclosed", "a parameter is never closed"},
    {"string-attribute-invalid", "a string attribute is neither true nor false"},
    {"parameter-repeated", "a parameter is given twice"},
});
static_assert(kWordings.size() == static_cast<std::size_t>(Departure::Kind::parameter_repeated) + 1);

}  // namespace

std::string_view Departure::code() const { return kWordings.at(static_cast<std::size_t>(kind)).code; }

std::string_view Departure::description() const { return kWordings.at(static_cast<std::size_t>(kind)).description; }

}  // namespace tooltrace::dsml
