// Gives JSON exactly the members that a server's own types have. A form is JSON too:
//
//   "key": VALUE     the member is always there, and is VALUE where the input lacks it
//   "?key": VALUE    the member is there only if the input has it
//   {...}            a form for an object. An empty one passes any object as it is
//   [{...}, ...]     forms for the items of a list, of which an item's "type" picks one
#pragma once

#include <string>

#include "json/value.hpp"

namespace tooltrace::simulator {

std::string fill_form(json::Value form, json::Value input);

}  // namespace tooltrace::simulator
