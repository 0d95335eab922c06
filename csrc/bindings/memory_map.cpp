// IntMemoryMap, Java's way to pass the arguments of a call.
#include "class.hpp"

namespace stridewise::python {

/// Remembers a key rather than a node, so that no change to the map can leave it dangling.
struct MapIterator {
  std::shared_ptr<SharedAllocation> allocation;
  const MemoryMap* map = nullptr;
  /// None at the end.
  std::optional<int> key;

  [[nodiscard]] MemoryMap::const_iterator entry() const {
    if (!allocation || allocation->freed) refuse("this iterator's map was freed");
    if (!key) refuse("this iterator is at the end of its map");
    const auto found = map->find(*key);
    if (found == map->end()) refuse("this iterator's key, " + std::to_string(*key) + ", was erased");
    return found;
  }

  void move_to(MemoryMap::const_iterator entry) {
    key = entry != map->end() ? std::optional(entry->first) : std::nullopt;
  }
};

}  // namespace stridewise::python

SW_CASTER(ObjectCaster, python::MapIterator, "IntMemoryMap.Iterator")

namespace stridewise::python {
namespace {

/// A view of an entry, through which it can be assigned.
Pointer entry_view(const std::shared_ptr<BoundMemory>& entry) {
  const SharedBytes bytes{entry, sizeof(BoundMemory)};
  Pointer view = Pointer::make(python_type<BoundMemory>);
  view.adopt(bytes, Owner::nobody, &element<BoundMemory>);
  return view;
}

const std::shared_ptr<BoundMemory>& entry_at(MemoryMap& map, int key) {
  return map.try_emplace(key, std::make_shared<BoundMemory>()).first->second;
}

MapIterator iterator_of(const Pointer& self, bool at_start) {
  MapIterator iterator{self.view().allocation, &object_of<MemoryMap>(self), std::nullopt};
  if (at_start) iterator.move_to(iterator.map->begin());
  return iterator;
}

void define_iterator(const Scope& map) {
  python_type<MapIterator> =
      new_class(map.handle(), "Iterator", python_type<Pointer>, &element<MapIterator>, "A place in a map.");
  Scope(python_type<MapIterator>)
      .method("increment",
              [](const Pointer& self) -> Self {
                auto& iterator = object_of<MapIterator>(self);
                iterator.move_to(std::next(iterator.entry()));
                return self;
              })
      .method(
          "equals",
          [](const MapIterator& self, const py::object& obj) {
            const auto* other = py::isinstance<Pointer>(obj)
                                    ? static_cast<MapIterator*>(Pointer(obj).find(element<MapIterator>))
                                    : nullptr;
            return other != nullptr && self.map == other->map && self.key == other->key;
          },
          "obj")
      .method("first", [](const MapIterator& self) { return self.entry()->first; })
      .method("second",
              [](const MapIterator& self) { return Typed<BoundMemory>(entry_view(self.entry()->second)); });
}

}  // namespace

void define_memory_map(const Scope& module) {
  element<MemoryMap>.describe = [](const void* map) {
    std::string keys;
    for (const auto& entry : *static_cast<const MemoryMap*>(map))
      keys += (keys.empty() ? "" : ", ") + std::to_string(entry.first);
    return "[" + keys + "]";
  };
  python_type<MemoryMap> =
      new_class(module.handle(), "IntMemoryMap", python_type<Pointer>, &element<MemoryMap>,
                "Memories by DNNL_ARG_ number. A dict serves as well.");
  const Scope cls(python_type<MemoryMap>);
  define_iterator(cls);
  // Dropping a memory can run Python code, so a replaced entry is destroyed only after the map is updated.
  cls.constructor([](const Pointer& self) { emplace(self, MemoryMap()); })
      .constructor([](const Pointer& self,
                      const std::optional<Pointer>& p) { self.cast_from(p ? p->view() : PointerView()); },
                   "p")
      .method("empty", [](const MemoryMap& self) { return self.empty(); })
      .method("size", [](const MemoryMap& self) { return self.size(); })
      .method(
          "get", [](MemoryMap& self, int i) { return Typed<BoundMemory>(entry_view(entry_at(self, i))); },
          "i", "A view of the entry, which is made empty if it is missing.")
      .method(
          "put",
          [](const Pointer& self, const Pointer& p) -> Self {
            MemoryMap copy;
            for (const auto& [key, value] : object_of<MemoryMap>(p)) *entry_at(copy, key) = *value;
            object_of<MemoryMap>(self).swap(copy);
            return self;
          },
          "p", "Assignment from another map.")
      .method(
          "put",
          [](const Pointer& self, int i, BoundMemory value) -> Self {
            std::swap(*entry_at(object_of<MemoryMap>(self), i), value);
            return self;
          },
          "i, value")
      .method(
          "erase",
          [](MemoryMap& self, const MapIterator& pos) {
            if (pos.map != &self) refuse("pos is an iterator of another map");
            const auto erased = self.extract(pos.entry());
          },
          "pos")
      .method("begin", [](const Pointer& self) { return iterator_of(self, true); })
      .method("end", [](const Pointer& self) { return iterator_of(self, false); });
}

}  // namespace stridewise::python
