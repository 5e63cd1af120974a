#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>
#include <utility>

namespace tooltrace {

/// A map that forgets what was not used lately, so that it never weighs much more than `budget` bytes.
/// It keeps two generations instead of a recency list: a hit in the young one writes nothing.
template <typename Key, typename Value, typename Hasher = std::hash<Key>>
class Cache {
 public:
  explicit Cache(std::size_t budget) : generation_budget_(budget / 2) {}

  /// The pointer is valid until the next call.
  Value* find(const Key& key) {
    if (const auto hit = young_.find(key); hit != young_.end()) return &hit->second.value;
    auto node = old_.extract(key);
    if (node.empty()) return nullptr;
    make_room(node.mapped().weight);
    return &young_.insert(std::move(node)).position->second.value;
  }

  Value& put(const Key& key, Value value, std::size_t heap_bytes = 0) {
    const std::size_t weight = heap_bytes + sizeof(Key) + sizeof(Slot) + kNodeOverhead;
    make_room(weight);
    return young_.insert_or_assign(key, Slot{std::move(value), weight}).first->second.value;
  }

  void erase(const Key& key) {
    young_.erase(key);
    old_.erase(key);
  }

  void clear() {
    young_.clear();
    old_.clear();
    young_weight_ = 0;
  }

 private:
  static constexpr std::size_t kNodeOverhead = 32;

  struct Slot {
    Value value;
    std::size_t weight;
  };

  void make_room(std::size_t weight) {
    if (young_weight_ + weight > generation_budget_) {
      old_.swap(young_);
      young_.clear();
      young_weight_ = 0;
    }
    young_weight_ += weight;
  }

  std::unordered_map<Key, Slot, Hasher> young_;
  std::unordered_map<Key, Slot, Hasher> old_;
  std::size_t young_weight_ = 0;
  std::size_t generation_budget_;
};

}  // namespace tooltrace
