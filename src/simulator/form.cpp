#include "simulator/form.hpp"

#include <string_view>

#include "json/write.hpp"

namespace tooltrace::simulator {
namespace {

json::Value form_for_item(json::Value forms, json::Value item) {
  for (const json::Value form : forms.items()) {
    if (!form["type"].exists() || form["type"].raw() == item["type"].raw()) return form;
  }
  return {};
}

}  // namespace

std::string fill_form(json::Value form, json::Value input) {
  if (form.is_array() && form.at(0).is_object() && (input.is_array() || !input.exists())) {
    json::Array items;
    for (const json::Value item : input.items()) items.add(json::Raw{fill_form(form_for_item(form, item), item)});
    return items.take();
  }
  if (!form.is_object() || !form.is_filled() || (input.exists() && !input.is_object()))
    return std::string((input.exists() ? input : form).raw());
  json::Object filled;
  for (const json::Member member : form.members()) {
    std::string key = member.key.string();
    const bool is_optional = key.starts_with('?');
    if (is_optional) key.erase(0, 1);
    if (!is_optional || input[key].exists()) filled.add(key, json::Raw{fill_form(member.value, input[key])});
  }
  return filled.take();
}

}  // namespace tooltrace::simulator
