#include "json/splice.hpp"

#include <algorithm>

#include "json/string.hpp"

namespace tooltrace::json {
namespace {

void add_listed(std::string& list, std::string_view entry) { list.append(list.empty() ? "" : ",").append(entry); }

}  // namespace

Splice::ContainerEdit& Splice::edit_of(Value container) {
  const auto found = std::ranges::find(containers_, container.raw().data(),
                                       [](const ContainerEdit& edit) { return edit.container.raw().data(); });
  return found != containers_.end() ? *found : containers_.emplace_back(ContainerEdit{container});
}

void Splice::replace(Value value, std::string_view json) {
  if (value.raw() != json) replacements_.push_back({span_of(value.raw(), text_), std::string(json)});
}

void Splice::set(Value object, std::string_view key, std::string_view json) {
  if (const Value old = object[key]; old.exists()) {
    replace(old, json);
  } else if (object.is_object()) {
    add_listed(edit_of(object).after, quote(key).append(":").append(json));
  }
}

void Splice::remove(Value container, Value child) {
  if (child.exists()) edit_of(container).removed.push_back(child.raw().data());
}

void Splice::append(Value array, std::string_view json) {
  if (array.is_array()) add_listed(edit_of(array).after, json);
}

void Splice::prepend(Value array, std::string_view json) {
  if (array.is_array()) add_listed(edit_of(array).before, json);
}

void Splice::resolve(const ContainerEdit& edit, std::vector<Replacement>& out) const {
  struct Child {
    Span span;
    bool removed;
  };
  std::vector<Child> children;
  const auto add_child = [&](Value first, Value value) {
    children.push_back({{span_of(first.raw(), text_).begin, span_of(value.raw(), text_).end},
                        std::ranges::count(edit.removed, value.raw().data()) > 0});
  };
  for (const Member member : edit.container.members()) add_child(member.key, member.value);
  for (const Value item : edit.container.items()) add_child(item, item);

  const Span whole = span_of(edit.container.raw(), text_);
  const bool keeps_any = !std::ranges::all_of(children, &Child::removed);
  if (!edit.before.empty()) out.push_back({{whole.begin + 1, whole.begin + 1}, edit.before + (keeps_any ? "," : "")});
  bool has_kept = false;
  for (std::size_t index = 0; index < children.size(); ++index) {
    Span span = children[index].span;
    has_kept = has_kept || !children[index].removed;
    if (!children[index].removed) continue;
    // A child takes the comma before it, or the one after it if nothing stays before it.
    if (has_kept) span.begin = children[index - 1].span.end;
    if (!has_kept && index + 1 < children.size()) span.end = children[index + 1].span.begin;
    out.push_back({span, ""});
  }
  const std::size_t end = children.empty() ? whole.end - 1 : children.back().span.end;
  if (!edit.after.empty()) out.push_back({{end, end}, (keeps_any || !edit.before.empty() ? "," : "") + edit.after});
}

std::string Splice::apply() const {
  std::vector<Replacement> all = replacements_;
  for (const ContainerEdit& edit : containers_) resolve(edit, all);
  std::ranges::stable_sort(all, {}, [](const Replacement& each) { return std::pair(each.span.begin, each.span.end); });
  std::string result;
  result.reserve(text_.size());
  std::size_t copied = 0;
  for (const Replacement& each : all) {
    result.append(Span{copied, each.span.begin}.in(text_)).append(each.text);
    copied = each.span.end;
  }
  return result.append(text_.substr(copied));
}

}  // namespace tooltrace::json
