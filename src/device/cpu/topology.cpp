#include "device/cpu/topology.hpp"

#include <hwloc.h>
#include <omp.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace outboard::cpu {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

/// Cores and data caches only, which keeps discovery short. Null if it fails.
Topology load_topology() {
  hwloc_topology_t raw = nullptr;
  Topology topology(hwloc_topology_init(&raw) == 0 ? raw : nullptr, hwloc_topology_destroy);
  if (!topology) return topology;
  hwloc_topology_set_all_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(raw, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
  for (const auto cache : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    hwloc_topology_set_type_filter(raw, cache, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  // The x86 component would move this thread to every processor in turn.
  hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#if HWLOC_API_VERSION >= 0x00020800
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                                    HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
  if (hwloc_topology_load(raw) != 0) topology.reset();
  return topology;
}

/// When OpenMP binds threads it pins the main one as it loads, and only its places still tell
/// where the process may run.
CpuSet usable_processors(const Topology& topology) {
  CpuSet usable(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> processors(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) hwloc_bitmap_set(usable.get(), processor);
  }
  if (hwloc_bitmap_iszero(usable.get()) &&
      hwloc_get_cpubind(topology.get(), usable.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    hwloc_bitmap_fill(usable.get());
  }
  return usable;
}

std::vector<hwloc_obj_t> serving(const Topology& topology, hwloc_obj_type_t type,
                                 hwloc_const_cpuset_t processors) {
  std::vector<hwloc_obj_t> objects;
  hwloc_obj_t object = nullptr;
  while ((object = hwloc_get_next_obj_covering_cpuset_by_type(topology.get(), processors, type,
                                                              object)) != nullptr) {
    objects.push_back(object);
  }
  return objects;
}

std::int64_t size_of(hwloc_obj_t cache) {
  return static_cast<std::int64_t>(cache->attr->cache.size);
}

}  // namespace

void examine_topology(Machine& machine) {
  machine.cores = omp_get_num_procs();
  const Topology topology = load_topology();
  if (!topology) return;
  const CpuSet usable = usable_processors(topology);
  const auto cores = serving(topology, HWLOC_OBJ_CORE, usable.get());
  if (!cores.empty()) machine.cores = static_cast<int>(cores.size());

  // Where cores differ, tiles must fit the smallest share.
  const auto share = [&](hwloc_obj_type_t level, std::int64_t unknown) {
    std::int64_t least = 0;
    for (auto* cache : serving(topology, level, usable.get())) {
      const auto sharers = std::ssize(serving(topology, HWLOC_OBJ_CORE, cache->cpuset));
      const std::int64_t bytes = size_of(cache) / std::max<std::int64_t>(sharers, 1);
      least = least == 0 ? bytes : std::min(least, bytes);
    }
    return least > 0 ? least : unknown;
  };
  machine.l1_bytes = share(HWLOC_OBJ_L1CACHE, machine.l1_bytes);
  machine.l2_bytes = share(HWLOC_OBJ_L2CACHE, machine.l2_bytes);

  for (const auto level : {HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    std::int64_t total = 0;
    for (auto* cache : serving(topology, level, usable.get())) total += size_of(cache);
    if (total > 0) machine.l3_bytes = total;
  }
}

}  // namespace outboard::cpu
