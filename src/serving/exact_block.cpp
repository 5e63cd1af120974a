#include "serving/exact_block.hpp"

#include <algorithm>

#include "json/value.hpp"

namespace tooltrace::serving {

bool is_set_off(std::string_view text, std::size_t content_begin, const dsml::Block& block) {
  const std::string_view before = Span{content_begin, block.span.begin}.in(text);
  return before.ends_with("\n\n") || before.find_first_not_of('\n') == std::string_view::npos;
}

bool has_exact_values(std::string_view text, const dsml::Invoke& invoke, const Toolset& tools) {
  const auto is_exact = [text](const dsml::Parameter& parameter) {
    // Its closing tag may be that of the parameter inside it.
    if (parameter.encloses) return false;
    if (parameter.form != dsml::Parameter::Form::json) return true;
    const json::Document value(parameter.value.in(text));
    return !value.error() && !value.has_python_numbers();
  };
  const Tool* const tool = tools.find(invoke.name);
  const bool fits_custom_call = tool == nullptr || !tool->custom || invoke.parameters.size() <= 1;
  return fits_custom_call && std::ranges::all_of(invoke.parameters, is_exact);
}

}  // namespace tooltrace::serving
