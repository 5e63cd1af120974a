#include "conversation/toolset.hpp"

#include "json/write.hpp"

namespace tooltrace {

Toolset::Toolset(std::string list) : text_(std::move(list)), document_(text_) {
  for (const json::Value declaration : document_.root().items()) add(declaration, {});
}

const std::shared_ptr<const Toolset>& Toolset::none() {
  static const auto kNone = std::make_shared<const Toolset>("[]");
  return kNone;
}

std::shared_ptr<const Toolset> Toolset::join(std::span<const Toolset* const> sets) {
  json::Array list;
  for (const Toolset* set : sets) {
    for (const json::Value declaration : set->document_.root().items()) list.add(json::Raw{declaration.raw()});
  }
  return std::make_shared<const Toolset>(list.take());
}

void Toolset::add(json::Value declaration, json::Value name_space) {
  const json::Value type = declaration["type"];
  if (type.is("namespace")) {
    for (const json::Value inner : declaration["tools"].items()) add(inner, declaration);
    return;
  }
  const json::Value nested = declaration[type.is("custom") ? "custom" : "function"];
  const json::Value body = nested.is_object() ? nested : declaration;
  Tool tool{.name = (body["name"].exists() ? body["name"] : type).string(),
            .name_space = name_space["name"].string(),
            .name_space_description = name_space["description"],
            .declaration = body,
            .schema = body["input_schema"].exists() ? body["input_schema"] : body["parameters"]};
  // Messages says "custom" of an ordinary tool too, but then gives a schema.
  tool.custom = type.is("custom") && !tool.schema.exists();
  tool.is_built_in = type.is_string() && !type.is("function") && !type.is("custom");
  tool.may_be_hidden =
      tool.is_built_in || tool.custom || !tool.name_space.empty() || declaration["defer_loading"].is_true();
  has_incomplete_schema_ = has_incomplete_schema_ || tool.has_incomplete_schema();
  tools_.push_back(std::move(tool));
}

const Tool* Toolset::find(std::string_view name, std::string_view name_space) const {
  const Tool* in_some_namespace = nullptr;
  int namesakes = 0;
  for (const Tool& tool : tools_) {
    if (tool.name != name) continue;
    if (tool.name_space == name_space) return &tool;
    in_some_namespace = &tool;
    ++namesakes;
  }
  if (!name_space.empty()) return nullptr;
  if (const std::size_t separator = name.find("::"); separator != std::string_view::npos && separator > 0) {
    return find(name.substr(separator + 2), name.substr(0, separator));
  }
  return namesakes == 1 ? in_some_namespace : nullptr;
}

}  // namespace tooltrace
