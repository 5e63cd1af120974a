#pragma once

#include <stdexcept>

namespace tooltrace {

/// A failure that the user can act on: a wrong call, an unreadable file, a store that cannot be written.
/// Faults in traced traffic are data and are never thrown.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tooltrace
