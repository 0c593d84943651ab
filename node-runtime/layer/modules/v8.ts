import { host } from "../process/native";

function getHeapStatistics(): object {
  const size = host.memorySize();
  return { total_heap_size: size, used_heap_size: size, heap_size_limit: 2 ** 32 };
}

export default {
  getHeapStatistics,
  getHeapSpaceStatistics: () => [],
  setFlagsFromString() {},
  startupSnapshot: { isBuildingSnapshot: () => false },
};
